"""How far facts and actors can be trusted, and what a person should look at."""
