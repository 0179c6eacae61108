"""The panels that answer questions: Why, Compare and Findings, and the what-if dialog."""
