"""What all front ends say, and the rows that they show. Everything that comes out of here is inert text."""
