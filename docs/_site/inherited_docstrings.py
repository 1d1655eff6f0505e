"""A Griffe extension that gives the site the estimators' docstrings as `help()` shows them.

mkdocstrings reads the source, where an estimator lacks the parameters that it inherits on import.
"""

import inspect
from typing import Any

import griffe


class InheritedDocstrings(griffe.Extension):
    def on_class_instance(self, *, cls: griffe.Class, **_: Any) -> None:
        decorators = (decorator.callable_path for decorator in cls.decorators)
        if cls.docstring and any(path.endswith(".inherit_docstring") for path in decorators):
            cls.docstring.value = inspect.getdoc(griffe.dynamic_import(cls.path)) or ""
