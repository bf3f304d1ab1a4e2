"""`percept eval`: scores incidents against labels, and says where each miss was lost."""
