"""The learners against textbooks, other programs and real tables."""
