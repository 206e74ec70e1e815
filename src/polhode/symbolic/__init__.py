"""Numbers that remember how they were computed: the material of parameters and of traces."""
