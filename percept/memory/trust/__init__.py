"""Works out how far facts and actors can be trusted, and which facts a person should review."""
