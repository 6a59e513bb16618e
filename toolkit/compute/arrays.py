"""Array annotations. They also give each kernel its one signature (see `jit.kernel`).

`F32x2` is a C-contiguous float32 array of two axes that the kernel only reads; `Out[F32x2]` is one
that it writes.
"""

from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")

Out = Annotated[_T, "written"]
Array = NDArray[Any]

F32x1 = Annotated[NDArray[np.float32], "float32", 1]
F32x2 = Annotated[NDArray[np.float32], "float32", 2]
F32x3 = Annotated[NDArray[np.float32], "float32", 3]
I8x2 = Annotated[NDArray[np.int8], "int8", 2]
I16x3 = Annotated[NDArray[np.int16], "int16", 3]
I32x1 = Annotated[NDArray[np.int32], "int32", 1]
I32x2 = Annotated[NDArray[np.int32], "int32", 2]
I64x1 = Annotated[NDArray[np.int64], "int64", 1]
I64x2 = Annotated[NDArray[np.int64], "int64", 2]
U8x1 = Annotated[NDArray[np.uint8], "uint8", 1]
U8x2 = Annotated[NDArray[np.uint8], "uint8", 2]
