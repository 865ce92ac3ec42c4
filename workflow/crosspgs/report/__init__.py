"""Pages for people to read: the study report, and the reproduction of the papers."""
