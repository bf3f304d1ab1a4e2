"""`percept view`: the web pages and their API."""
