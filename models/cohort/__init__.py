"""What a patient is: schemas, validation, and labelled sets of patients."""
