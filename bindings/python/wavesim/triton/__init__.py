"""Has Triton and Gluon compile for a simulated chip, and launch on it.

    import wavesim.triton

    wavesim.triton.activate("mi300x")
    kernel[grid](x, y, out, n, BLOCK=1024)    # runs the real machine code, with every check

An error of the verifier or of a launch raises `wavesim.KernelFault`.
"""

from wavesim.triton.pointer import Pointer
from wavesim.triton.session import Session, activate

__all__ = ["Pointer", "Session", "activate"]
