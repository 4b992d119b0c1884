"""Sources of bilingual information, and their index."""
