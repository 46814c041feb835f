"""A trained model, and the folder that stores it."""
