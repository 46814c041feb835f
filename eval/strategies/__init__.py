"""Ways to ask language models about a patient, and to combine what they say."""
