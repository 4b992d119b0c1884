"""Evidence for each word and gap."""
