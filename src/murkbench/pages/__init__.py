"""Exam pages: exercises typeset with Typst, and the text that is printed on them."""
