"""Tensors of the host that pass for a GPU's."""

import pytest
import torch
from wavesim.triton import activate


@pytest.fixture
def session():
    with activate("mi300x") as session:
        yield session


def test_a_tensor_is_where_it_would_be_on_a_gpu(session):
    host, gpu = torch.ones(2), torch.ones(2, device="cuda")
    on_gpu = [gpu, gpu + 1, gpu[:1], host.cuda(), host.to("cuda:0"), host.to(gpu), gpu.half(), gpu.new_ones(1)]
    on_gpu += [torch.cat([gpu, gpu]), torch.empty_like(gpu), gpu.sort().values, torch.ones(1, device=gpu.device)]
    on_gpu += [torch.rand(1, device=0, generator=torch.Generator("cuda")), torch.nn.Linear(2, 2).to("cuda").weight]
    with torch.device("cuda"):
        on_gpu.append(torch.arange(3))
    assert {(tensor.is_cuda, tensor.device) for tensor in on_gpu} == {(True, torch.device("cuda", 0))}
    on_host = [host, host + 1, gpu.cpu(), host.copy_(gpu), torch.empty_like(gpu, device="cpu"), host.pin_memory()]
    assert {(tensor.is_cuda, tensor.device.type) for tensor in on_host} == {(False, "cpu")}


def test_a_move_copies_and_staying_does_not(session):
    host = torch.zeros(2)
    gpu = host.cuda()
    copies = [gpu.cpu(), host, torch.as_tensor(gpu, device="cpu")]
    gpu.cuda().to("cuda").to(device="cuda", dtype=torch.float32).add_(1)
    torch.as_tensor(host.numpy(), device="cuda").add_(1)
    assert gpu.tolist() == [1, 1] and [copy.tolist() for copy in copies] == [[0, 0]] * 3


def test_a_backward_pass_is_on_the_gpu_too(session):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return 2 * x

        @staticmethod
        def backward(context, gradient):
            assert gradient.is_cuda
            return gradient * torch.full((1,), 2, device="cuda")

    x = torch.ones(2, device="cuda", requires_grad=True)
    Double.apply(x).square().sum().backward()
    assert x.grad.is_cuda and x.grad.tolist() == [8, 8]


def test_a_norm_sums_its_gradients_as_exactly_as_on_a_gpu(session):
    x, bias = torch.rand(4000, 8, device="cuda").half(), torch.zeros(8, device="cuda").half().requires_grad_()
    torch.nn.functional.layer_norm(x, (8,), torch.ones_like(bias), bias).backward(torch.ones_like(x))
    assert bias.grad.tolist() == [4000] * 8


def test_the_usual_queries_answer_for_the_chip(session):
    properties = torch.cuda.get_device_properties("cuda")
    assert (properties.gcnArchName, properties.warp_size) == ("gfx942:xnack-", 64)
    assert torch.cuda.is_available() and torch.version.hip and torch.cuda.get_device_capability() == (9, 4)
    with torch.cuda.device(0), torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.manual_seed(1)
        first = torch.rand(1, device="cuda")
    torch.cuda.synchronize()
    torch.manual_seed(1)
    assert torch.rand(1, device="cuda") == first


def test_all_is_as_before_once_the_sessions_are_closed():
    before = (torch.cuda.is_available, torch.Generator, torch.version.hip)
    with activate("mi300x"):
        with activate("rx9070xt"):
            assert torch.ones(1).cuda().is_cuda and torch.cuda.get_device_name() == "rx9070xt"
        assert torch.ones(1).cuda().is_cuda and torch.cuda.get_device_name() == "mi300x"
    assert (torch.cuda.is_available, torch.Generator, torch.version.hip) == before
    assert torch._C._len_torch_function_stack() == 0


def test_a_tensor_of_the_host_is_not_moved_by_one_that_lends_its_type_or_shape(session):
    host, gpu = torch.zeros(2), torch.ones(2, device="cuda")
    host.type_as(gpu).add_(1)
    assert (host.view_as(gpu).is_cuda, host.is_cuda, host.type_as(gpu).is_cuda, host.sum()) == (False, False, True, 0)


def test_a_custom_operator_runs_its_body_for_the_gpu(session):
    @torch.library.custom_op("wavesim_tests::shift", mutates_args=(), device_types="cuda")
    def shift(x: torch.Tensor) -> torch.Tensor:
        return x + torch.full((2,), float(x.is_cuda), device="cuda")

    shift.register_kernel("cpu")(lambda x: x - 1)
    assert [shift(torch.ones(2, device=place))[0] for place in ("cuda", "cpu")] == [2, 0]
