"""Views of the journal at the cursor."""
