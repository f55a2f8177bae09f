from .definitions import (
    MAX_CLASSES as MAX_CLASSES,
    ClassDefinition as ClassDefinition,
    assign_classes as assign_classes,
    check_classes as check_classes,
    class_condition as class_condition,
    class_screen as class_screen,
)
from .suggestion import suggest_classes as suggest_classes
