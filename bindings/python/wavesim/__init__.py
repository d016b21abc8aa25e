"""Verifies, repairs, runs and times AMD GPU machine code, with no GPU.

>>> import wavesim
>>> code = "global_load_dword v1, v[2:3], off\\nv_mov_b32 v0, v1\\ns_endpgm\\n"
>>> wavesim.verify(code, target="gfx942").errors[0].rule
'read-before-load'
>>> wavesim.verify(wavesim.fix(code, target="gfx942").assembly, target="gfx942").ok
True

`Device` launches kernels on arrays. `wavesim.triton` has Triton do so, and `pytest --wavesim=mi300x` a whole suite.
"""

from wavesim._native import VERSION as __version__
from wavesim._native import chips
from wavesim.arrays import expose
from wavesim.code import assemble, disassemble, fix, verify
from wavesim.device import Code, Device, Kernel, Launch, Properties, Resources
from wavesim.errors import InputError, KernelFault, KernelWarning
from wavesim.results import Fault, Repair, Result, Run, SourceLine, Timing, Verification

__all__ = [
    "Code",
    "Device",
    "Fault",
    "InputError",
    "Kernel",
    "KernelFault",
    "KernelWarning",
    "Launch",
    "Properties",
    "Repair",
    "Resources",
    "Result",
    "Run",
    "SourceLine",
    "Timing",
    "Verification",
    "__version__",
    "assemble",
    "chips",
    "disassemble",
    "expose",
    "fix",
    "verify",
]
