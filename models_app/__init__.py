"""The Django application: it stores, queues and shows. It does no statistics."""
