#!/usr/bin/env python
"""Django's command line."""

import sys

from django.core.management import execute_from_command_line

from models_app.environment import set_default_environment

if __name__ == "__main__":
    set_default_environment()
    execute_from_command_line(sys.argv)
