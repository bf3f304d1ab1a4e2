"""Reports on what a watch has stored: why a goal fired or stayed silent, and counts of incidents."""
