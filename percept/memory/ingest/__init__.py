"""What people write for the memory: house rules, notes and marks, and the advice that comes of them."""
