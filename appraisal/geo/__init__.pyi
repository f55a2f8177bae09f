from .degrees import is_in_degrees as is_in_degrees
