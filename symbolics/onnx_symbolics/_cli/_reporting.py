"""An export's warnings and errors, as a command shows them."""

import contextlib
import sys
import warnings
from collections.abc import Iterator

from onnx_symbolics._core import Unsupported
from onnx_symbolics._errors import (
    ExportMismatch,
    ExportWarning,
    UsageError,
    summary,
)


@contextlib.contextmanager
def reporting() -> Iterator[None]:
    """Shows our warnings as plain lines, and makes a failed export one sentence."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ExportWarning)
        try:
            yield
        except (ExportMismatch, OSError):
            raise
        except Unsupported as error:
            raise ExportMismatch(str(error)) from None
        except (TypeError, ValueError) as error:
            raise UsageError(str(error)) from None
        except Exception as error:
            raise ExportMismatch(f"The export failed. {summary(error)}") from None
        finally:
            for warning in caught:
                if warning.category is ExportWarning:
                    print(
                        f"onnx-symbolics: warning: {warning.message}", file=sys.stderr
                    )
