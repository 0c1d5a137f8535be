"""The steps that judge an answer: take off its wrappers, find it, and compare it by its kind."""
