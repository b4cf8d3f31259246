"""What a reader calls a column."""

from reportgen.spec.root import Spec


def called(spec: Spec, column: object) -> str:
    """Its `columns.NAME.name`, if it has one. Two columns never get the same words, or a chart would merge them."""
    names = {str(key): about.name for key, about in spec.columns.items() if about.name}
    name = names.pop(str(column), None)
    if name is None:
        return str(column)
    return f"{name} ({column})" if name in names.values() else name
