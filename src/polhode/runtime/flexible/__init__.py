"""Contact in models with flexible bodies: their surfaces, and the cones of an implicit step."""
