"""Contact, for any formulation: from elements to the tables of the compiled solver, and back."""
