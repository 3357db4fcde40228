"""--backend julia:FILE.jl."""

import json
import subprocess

import pytest
from installed_command import PASSES_IN_HOST_MEMORY, RELEASED, Command, needs_stand_in, plant_bug, script_backend

# A 1x1 convolution in two dimensions, which shows any confusion of the axes.
POINTWISE = """
    const DOMAIN = "plain, op=conv_forward, rank=2, taps=1, stride=any"
    function pointwise!(case, (; x, w, y))
        for index in CartesianIndices(y)
            i, j, k, n = Tuple(index)
            at = ((i, j) .- 1) .* case.stride .+ 1
            y[index] = sum(c -> x[at..., c, n] * w[1, 1, c, k], axes(x, 3))
        end
    end
"""

# As much of CUDA.jl as the worker uses, with the "device" in host memory of its own. It shows the copies, not CUDA.
FAKE_CUDA = """
    module CUDA
    const CuArray, CuPtr = Array, Ptr
    functional() = true
    device() = 0
    name(device) = "no GPU"
    device_synchronize() = nothing
    CuEvent() = Ref(0.0)
    record(event) = event[] = time()
    synchronize(event) = nothing
    elapsed(start, stop) = stop[] - start[]
    end
"""


def test_example_passes_and_catches_a_planted_bug(command: Command) -> None:
    example = command.copy_example("julia") / "conv1d.jl"
    command.check(f"julia:{example}", cases=300).assert_passed(300)
    plant_bug(example, "case.flipkernel ? t : taps + 1 - t", "t")
    assert command.check(f"julia:{example}", cases=300).finding("wrong_result")["case"]["flipkernel"] is False


def test_matmul_example_passes_and_catches_a_planted_bug(command: Command) -> None:
    example = command.copy_example("julia") / "matmul.jl"
    command.check(f"julia:{example}", cases=200).assert_passed(200)
    plant_bug(example, "matrix(w, batch)", "matrix(w, 1)")
    assert command.check(f"julia:{example}", cases=200).finding("wrong_result")["case"]["w_shape"] == [2, 1, 1]


def test_a_matmul_has_each_shape_reversed_at_its_own_rank(command: Command) -> None:
    backend = script_backend(
        "mine.jl",
        """
        describe() = (domain="plain, op=matmul, x_rank=2, w_rank=8, bias=true, contiguous=any, elements<500",)
        function run(case, (; x, w, y, bias))
            @assert (size(x), size(w)) == (case.x_shape, case.w_shape)
            for at in CartesianIndices(y)
                n, m, batch... = Tuple(at)
                y[at] = sum(k -> w[n, k, batch...] * x[k, m], axes(x, 1)) + bias[n]
            end
        end
        """,
    )
    command.check(backend, cases=20).assert_passed(20)


def test_the_released_example_passes(command: Command) -> None:
    command.check(f"julia:{RELEASED}/conv1d.jl", cases=20).assert_passed(20)


def test_all_five_calls_on_strided_arrays(command: Command) -> None:
    backend = script_backend(
        "mine.jl",
        POINTWISE,
        """
        const live = []
        describe() = Dict(:domain => DOMAIN * ", contiguous=any, layout=any, offset=any", :versions => (mine=v"1.2",))
        const ALGORITHMS = ["first", (name="second", deterministic=true)]
        supports(case) = case.x_shape[end] < 3 ? ALGORITHMS : unsupported("∇ \\"no\\"")
        prepare(case, tensors) = last(push!(live, (route="via " * case.algorithm, workspace_bytes=12)))
        release(plan) = pop!(live)
        function run(case, tensors, plan)
            @assert live == [plan] && UInt(pointer(tensors.workspace)) % 256 == 0 && all(==(0xff), tensors.workspace)
            @assert UInt(pointer(tensors.x)) % 256 == 4case.canonical["offset"]["x"]
            tensors.workspace .= 0
            pointwise!(case, tensors)
        end
        """,
    )
    ended = command.check(backend, "--algo", "all")
    ended.assert_passed(60)
    assert [row["routes"] for row in ended.report["accuracy"]] == [{"via first": 60}, {"via second": 60}]
    assert '∇ "no"' in ended.report["summary"]["unsupported_reasons"]
    assert ended.report["environment"]["versions"]["mine"] == "1.2.0"


def test_an_fft_has_its_axes_in_julias_order(command: Command) -> None:
    backend = script_backend(
        "mine.jl",
        """
        function run(case, (; x, y))
            @assert x isa Array{Float64} && case.shape == size(x) == (2, 3, 4) && size(y) == (2, 2, 4)
            @assert case.axes == [2, 3]
            y .= x[1:2, 1:2, :]
        end
        """,
    )
    case = {"op": "fft_r2c", "shape": [4, 3, 2], "axes": [0, 1], "dtype": "f64"}
    record = json.dumps({"case": case, "inputs": {"x": list(range(24))}})
    evaluated = subprocess.run(
        [command.prefix / "bin/kerncheck", "eval", "-", "--backend", backend],
        input=record,
        capture_output=True,
        text=True,
    )
    assert json.loads(evaluated.stdout)["output"] == [[i, 0] for i in range(24) if i % 6 < 4], evaluated.stderr


@pytest.mark.parametrize(
    ("memory", "extra", "kind", "message"),
    [
        ("host", 'error("no")', "error", "mine.jl:"),
        ("host", "unsafe_store!(pointer(tensors.workspace), 0, 6)", "out_of_bounds", "workspace"),
        ("cuda", "unsafe_store!(pointer(tensors.y), 0, 0)", "out_of_bounds", "before its start"),
    ],
)
def test_faults_are_findings(command: Command, memory: str, extra: str, kind: str, message: str) -> None:
    kernel = f"""
        describe() = (domain=DOMAIN, memory="{memory}")
        prepare(case, tensors) = (workspace_bytes=5,)
        run(case, tensors, plan) = (pointwise!(case, tensors); size(tensors.x, 4) > 1 && {extra})
    """
    finding = command.check(script_backend("mine.jl", FAKE_CUDA, POINTWISE, kernel)).finding(kind)
    assert message in finding["message"]
    assert "batch > 1" in finding["needs"]


def test_a_pause_to_compile_is_no_hang(command: Command) -> None:
    kernel = """
        describe() = (domain=DOMAIN * ", elements<=64",)
        const is_first = Ref(true)
        run(case, tensors) = (is_first[] && sleep(1.5); is_first[] = false; pointwise!(case, tensors))
    """
    command.check(script_backend("mine.jl", POINTWISE, kernel), "--timeout", "0.5s", cases=5).assert_passed(5)


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("rum() = 0", 2, "it defines no function run(case, tensors)"),
        ("run(case, tensors = ", 2, "ParseError"),
        ("import AbsentPackage", 2, "AbsentPackage not found"),
        ("run(c, t) = 0; describe() = (memory=:cuda,)", 2, "it must import CUDA"),
        ('run(c, t) = 0; describe() = unsupported("no TPU")', 3, "cannot run here: no TPU"),
    ],
)
def test_a_file_that_is_no_backend_is_told_why(command: Command, source: str, status: int, message: str) -> None:
    command.check(script_backend("mine.jl", source)).assert_stopped(status, message)


def test_a_read_whose_value_is_not_used_meets_an_unmapped_page(command: Command) -> None:
    backend = script_backend(
        "mine.jl",
        POINTWISE,
        """
        const sink = Ref(0.0f0)
        describe() = (domain=DOMAIN,)
        function run(case, tensors)
            sink[] = unsafe_load(pointer(tensors.x), 0)
            pointwise!(case, tensors)
        end
        """,
    )
    assert "a read at element -1 of x" in command.check(backend, cases=10).finding("out_of_bounds")["message"]


def test_a_kernel_gets_the_steps_and_their_tensors(command: Command) -> None:
    backend = script_backend(
        "mine.jl",
        """
        describe() = (domain="plain, op=matmul, rank=2, epilogue=add|mul|clamp|leaky_relu, elements<200",)
        function chain(steps, product, operands)
            values = [product]
            for step in steps
                v = last(values)
                right = step.step > 0 ? values[step.step] : get(operands, step.tensor, step.value)
                push!(values, step.fn == "clamp" ? clamp.(v, step.min, step.max) :
                              step.fn == "leaky_relu" ? ifelse.(v .< 0, step.slope .* v, v) :
                              step.fn == "add" ? v .+ right : v .* right)
            end
            return last(values)
        end
        run(case, tensors) =
            tensors.y .= chain(case.epilogue, Float64.(tensors.w) * Float64.(tensors.x), Dict{Any,Any}(pairs(tensors)))
        """,
    )
    command.check(backend, "--timeout=60s", "--require=operand=element|channel|step", cases=30).assert_passed(30)


def test_a_kernel_gets_quantization_padding_modes_and_the_bias_gradient(command: Command) -> None:
    backend = script_backend(
        "mine.jl",
        """
        describe() = (domain=[
            "plain, op=matmul, rank=2, x_dtype=u8, w_dtype=i8, y_dtype=u8, quantization=per_tensor|per_channel",
            "plain, op=conv_forward, rank=1, taps=1, channels=1, padding>=0, padding_mode=zeros|circular",
            "plain, op=conv_backward_bias, rank=1"],)
        function run(case, tensors)
            case.op == "conv_backward_bias" && return tensors.bias .= vec(sum(Float64, tensors.y; dims=(1, 3)))
            (; x, w, y) = tensors
            if (q = case.quantization) !== nothing
                sums = (w .- q.w_zero_point) * (x .- q.x_zero_point)
                return y .= clamp.(round.(q.scale .* sums) .+ q.y_zero_point, 0, 255)
            end
            for at in CartesianIndices(y)
                j = at[1] - case.padding[1][1]
                case.padding_mode == "circular" && (j = mod1(j, size(x, 1)))
                y[at] = j in axes(x, 1) ? x[j, 1, at[3]] * w[at[2]] : 0
            end
        end
        """,
    )
    required = ["--require=quantization=per_channel", "--require=padding_mode=zeros|circular"]
    ended = command.check(backend, "--where=elements<200", "--timeout=60s", *required, cases=100)
    ended.assert_passed(100)
    assert len(ended.report["claim"]["ops"]) == 3


def test_fp8_has_the_type_of_a_package_that_the_backend_imports(command: Command) -> None:
    # As much of DLFP8Types.jl as the kernel uses. An e5m2 is the upper half of a Float16.
    package = """
        module DLFP8Types
        primitive type Float8_E5M2 8 end
        Base.Float32(v::Float8_E5M2) = Float32(reinterpret(Float16, UInt16(reinterpret(UInt8, v)) << 8))
        end
    """
    kernel = """
        describe() = (domain="plain, op=matmul, rank=2, x_dtype=f8e5m2, w_dtype=f8e5m2, y_dtype=f32, elements<200",)
        run(case, (; x, w, y)) = y .= Float32.(w) * Float32.(x)
    """
    command.check(script_backend("mine.jl", package, kernel), cases=10).assert_passed(10)
    assert "unless the backend imports DLFP8Types" in command.check(script_backend("mine.jl", kernel), cases=10).output


def test_constant_inputs_are_on_the_device_before_prepare(command: Command) -> None:
    backend = script_backend(
        "mine.jl",
        POINTWISE,
        FAKE_CUDA,
        """
        describe() = (domain=DOMAIN, memory="cuda", constant=[:w])
        prepare(case, tensors) = copy(tensors.w)
        run(case, tensors, packed) = pointwise!(case, (; tensors.x, tensors.y, w=packed))
        """,
    )
    command.check(backend, cases=20).assert_passed(20)


@needs_stand_in
def test_a_large_case_stays_on_the_device(command: Command) -> None:
    kernel = """
        describe() = (domain=DOMAIN, memory="cuda", constant=[:w])
        prepare(case, tensors) = (w=copy(tensors.w), workspace_bytes=1 << 20)
        run(case, tensors, plan) = (tensors.y .= tensors.x .* plan.w)
    """
    case = {"op": "conv_forward", "x_shape": [128, 1, 128, 128], "w_shape": [1, 1, 1, 1]}
    backend = script_backend("mine.jl", POINTWISE, FAKE_CUDA, kernel)
    ended = command.run("check", "--backend", backend, "--suite", json.dumps(case), *PASSES_IN_HOST_MEMORY)
    ended.assert_passed(1)
    statistics = ended.report["statistics"]
    assert 0 < statistics["bytes_to_device"] + statistics["bytes_from_device"] < 0.02 * 8 * 128**3
