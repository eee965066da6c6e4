"""MQTT: topics, messages and delivery."""
