"""Lets `device="cuda"` and `.cuda()` give tensors in the host's memory that pass for a GPU's.

Such a tensor's storage has a mark, which torch's operations hand on to their results. So `.is_cuda` and `.device` answer
as on a GPU, and `.cuda()` and `.cpu()` copy exactly when they would there.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _device

from wavesim.arrays import expose, expose_storage
from wavesim.errors import InputError
from wavesim.triton.patching import patch

_MARK = "_is_on_wavesim"
_CUDA = torch.device("cuda", 0)
# These ask for the address of each argument, which is no sign that a pointer to it is kept.
_LIBRARIES = ("triton.", "torch.", "wavesim.")

# On a GPU these sum their gradients in f32, and on the CPU in the tensor's own type.
_NORMS = (torch.nn.functional.layer_norm, torch.layer_norm, torch.nn.functional.group_norm, torch.group_norm)


def _storage(tensor: Any) -> Any:
    return tensor.untyped_storage() if isinstance(tensor, Tensor) and torch._C._has_storage(tensor) else None


def _is_marked(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(_is_marked(item) for item in value if isinstance(item, Tensor))
    return hasattr(_storage(value), _MARK)


def _mark(value: object) -> None:
    for tensor in value if isinstance(value, list | tuple) else (value,):
        if (storage := _storage(tensor)) is not None:
            setattr(storage, _MARK, True)


def _is_called_by_user() -> bool:
    """Asks of the function that calls this one. Triton's binder of arguments is made by `exec`, and has no module."""
    return not sys._getframe(2).f_globals.get("__name__", "triton.").startswith(_LIBRARIES)


def _names_cuda(device: object) -> bool:
    return isinstance(device, int) or (isinstance(device, str | torch.device) and torch.device(device).type == "cuda")


def _moved(source: Any, result: Tensor, to_cuda: bool) -> Tensor:
    """`result` may share the memory of `source`, which a move between the host and a GPU never does."""
    may_share = result is source or not isinstance(source, Tensor) or _storage(result) is _storage(source)
    if may_share and _is_marked(source) != to_cuda:
        result = result.clone()
    if to_cuda:
        _mark(result)
    return result


def _to(tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    place = args[0] if args else kwargs.get("device", kwargs.get("other"))
    if not isinstance(place, str | int | torch.device):
        return _moved(tensor, tensor.to(*args, **kwargs), _is_marked(place if isinstance(place, Tensor) else tensor))
    host = "cpu" if _names_cuda(place) else place
    result = tensor.to(host, *args[1:], **kwargs) if args else tensor.to(**kwargs | {"device": host})
    return _moved(tensor, result, _names_cuda(place))


def _cuda(tensor: Tensor, device: object = None, non_blocking: bool = False, **kwargs: Any) -> Tensor:
    return _to(tensor, "cuda", **kwargs)


def _in_f32(func: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    def widened(value: Any) -> Any:
        return value.float() if isinstance(value, Tensor) and value.dtype in (torch.float16, torch.bfloat16) else value

    result = func(*map(widened, args), **{key: widened(value) for key, value in kwargs.items()})
    return result.to((args[0] if args else kwargs["input"]).dtype)


_SPECIAL: dict[object, Callable[..., Any]] = {
    Tensor.to: _to,
    Tensor.cuda: _cuda,
    Tensor.type_as: lambda tensor, other: _to(tensor, other),
    Tensor.cpu: lambda tensor, **kwargs: _to(tensor, "cpu", **kwargs),
    Tensor.pin_memory: lambda tensor, device=None: tensor.clone(),
    Tensor.record_stream: lambda tensor, stream: None,
    Tensor.get_device: lambda tensor: 0 if _is_marked(tensor) else tensor.get_device(),
    Tensor.device.__get__: lambda tensor: _CUDA if _is_marked(tensor) else tensor.device,
    Tensor.is_cuda.__get__: lambda tensor: _is_marked(tensor) or tensor.is_cuda,
    Tensor.is_cpu.__get__: lambda tensor: not _is_marked(tensor) and tensor.is_cpu,
    torch.device: lambda *args, **kwargs: _CUDA if args == (0,) else torch.device(*args, **kwargs),
    torch._C._nn._parse_to: torch._C._nn._parse_to,
}


class _CudaOnHost(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, func: Callable[..., Any], types: Iterable[type], args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if special := _SPECIAL.get(func):
            return special(*args, **kwargs)
        if func is Tensor.data_ptr:
            if _is_called_by_user():
                # A tensor with no memory, such as one of the device "meta", has nothing to expose.
                with suppress(TypeError, InputError):
                    expose(args[0])
            return func(*args)

        device = kwargs.get("device")
        if device is None and func in _device._device_constructors():
            device = _device.CURRENT_DEVICE
        to_cuda = any(map(_is_marked, (*args, *kwargs.values()))) if device is None else _names_cuda(device)
        if device is not None and to_cuda:
            kwargs = kwargs | {"device": "cpu"}
        if kwargs.get("pin_memory"):
            kwargs = kwargs | {"pin_memory": False}
        result = _in_f32(func, *args, **kwargs) if to_cuda and func in _NORMS else func(*args, **kwargs)
        if func in (torch.as_tensor, torch.asarray) and args and device is not None:
            return _moved(args[0], result, to_cuda)
        # A view, such as that of `view_as`, or an operation in place, such as `copy_`, leaves its tensor where it is.
        if to_cuda and not (args and isinstance(result, Tensor) and _storage(result) is _storage(args[0])):
            _mark(result)
        return result


def _install_in_operators(patches: ExitStack) -> None:
    """torch calls the body of a `custom_op` with the mode off, and would pick the body for the CPU."""
    register_kernel = torch.library.CustomOpDef.register_kernel

    def register(operator: Any, device_types: Any, fn: Any = None, /) -> Any:
        if fn is None:
            return partial(register, operator, device_types)
        bodies = vars(operator).setdefault("_wavesim_bodies", {})

        def call(*args: Any, **kwargs: Any) -> Any:
            place = "cuda" if any(map(_is_marked, (*args, *kwargs.values()))) else "cpu"
            with _CudaOnHost():
                return (bodies.get(place) or bodies.get(None) or bodies["cuda"])(*args, **kwargs)

        for place in device_types if isinstance(device_types, list | tuple) else [device_types]:
            bodies[place] = fn
            register_kernel(operator, "cpu" if place == "cuda" else place, call)
        return fn

    patch(patches, torch.library.CustomOpDef, "register_kernel", register)


def install(patches: ExitStack) -> None:
    if hasattr(torch.Generator, _MARK):
        return
    patches.enter_context(_CudaOnHost())
    generator, run_backward = torch.Generator, torch.autograd._engine_run_backward
    storage_address = torch.UntypedStorage.data_ptr
    apply_backward = torch.autograd.function.BackwardCFunction.apply

    class GeneratorType(type(generator)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, generator)

        def __call__(cls, device: object = "cpu") -> Any:
            return generator("cpu" if _names_cuda(device) else device)

    def run_backward_in_mode(*args: Any, **kwargs: Any) -> Any:
        """A mode is off while it handles a call, and `backward` is one that calls the user's code."""
        with _CudaOnHost():
            return run_backward(*args, **kwargs)

    def apply_to_marked(node: Any, *gradients: Any) -> Any:
        """The engine computes gradients without Python, so nothing has marked them."""
        with torch._C.DisableTorchFunction():
            _mark(gradients)
        return apply_backward(node, *gradients)

    def exposing_address(storage: Any) -> Any:
        if _is_called_by_user() and storage.device.type == "cpu":
            expose_storage(storage, 0, storage.nbytes())
        return storage_address(storage)

    _install_in_operators(patches)
    patch(patches, torch.UntypedStorage, "data_ptr", exposing_address)
    patch(patches, torch, "Generator", GeneratorType("Generator", (generator,), {_MARK: True}))
    patch(patches, torch.autograd, "_engine_run_backward", run_backward_in_mode)
    patch(patches, torch.autograd.function.BackwardCFunction, "apply", apply_to_marked)
