"""What the user says about a material: frozen models of the recipe and the clicks."""
