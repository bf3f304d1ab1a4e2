"""Home Assistant over MQTT: its entities, and a queue of its own beside that of each MQTT channel."""
