#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "backends/selftest/compute.hpp"

// Kernels that address the wrong memory, or never come back.
namespace kerncheck::selftest {
namespace {

int64_t count_of(const Case& p, Role role) { return element_count(shape_of(p, role)); }

bool is_dense(const Case& p, Role role) {
  return spanned_elements(shape_of(p, role), strides_of(p, role)) == count_of(p, role);
}

/// A kernel that has its own idea of one tensor's strides.
Run striding(Role role, Dims (*strides)(const TensorView&)) {
  return [=](const Call& call) {
    Call misled = call;
    misled.tensors[role].strides = strides(call.tensors[role]);
    run_correctly(misled);
  };
}

Dims without_gaps(const TensorView& tensor) { return packed_strides(tensor.shape, memory_order(tensor.strides)); }

void scale_old_output_by_zero(const Call& call) {
  const Values old = read_values(call.output());
  Values output = compute(call.problem, call.read());
  for (size_t i = 0; i < output.size(); ++i) output[i] += 0.0 * old[i];
  call.write(std::move(output));
}

/// The lane past the last channel is multiplied by a zero weight.
void load_whole_vectors(const Call& call) {
  const TensorView& x = call.tensors[Role::x];
  const Scalar beyond = load_element(x.dtype, x.data + spanned_elements(x.shape, x.strides) * size_of(x.dtype));
  Values output = compute(call.problem, call.read());
  if (!output.empty()) output.back() += 0.0 * beyond;
  call.write(std::move(output));
}

void store_whole_vectors(const Call& call) {
  run_correctly(call);
  const TensorView& out = call.output();
  std::memset(out.data + spanned_elements(out.shape, out.strides) * size_of(out.dtype), 0, size_of(out.dtype));
}

void add_unset_workspace(const Call& call) {
  Values output = compute(call.problem, call.read());
  if (!output.empty()) output[0] += load_element(DType::f32, call.workspace.data());
  call.write(std::move(output));
}

void flip_filter_in_place(const Call& call) {
  run_correctly(call);
  Values filter = read_values(call.tensors[Role::w]);
  std::ranges::reverse(filter);
  write_values(call.tensors[Role::w], filter);
}

Run refusing_with(const char* message) {
  return [=](const Call& /*call*/) { throw std::runtime_error(message); };
}

bool has_guessable_layout(const Case& p) {
  if (p.op != Op::conv_forward || p.conv().x_shape[1] != 1) return false;
  // With one channel, only the stride of that axis tells the layouts apart.
  return (strides_of(p, Role::w)[1] == 1) != (strides_of(p, Role::x)[1] == 1) &&
         count_of(p, Role::w) > p.conv().w_shape[0] && p.conv().x_shape.back() > 1;
}

bool has_unit_axis_of_stride_0(const Case& p) {
  return p.op == Op::fft_c2c && p.fft().shape.size() > 1 && p.fft().shape[0] == 1 && strides_of(p, Role::x)[0] == 0;
}

bool is_long_and_strided(const Case& p) {
  return any_fft(p) && !p.fft().in_place && std::ranges::any_of(p.fft().axes, [&](int64_t axis) {
           return p.fft().shape[axis] >= 4096 && strides_of(p, Role::x)[axis] > 1;
         });
}

}  // namespace

std::vector<Kernel> memory_faults() {
  using enum FindingKind;
  return {
      {"beta_zero_reads_output", "With mixed dtypes, 0 times the old output is added (NNlib.jl 490)",
       [](const Case& p) { return any_conv(p) && !common_dtype(p); }, scale_old_output_by_zero, wrong_result},
      {"padding_lanes_read", "Lanes past the last channel are read (MACE 345)",
       [](const Case& p) {
         return p.op == Op::conv_forward && p.conv().layout == Layout::channels_last && p.conv().x_shape[1] % 4 != 0 &&
                p.conv().w_shape.back() > 1;
       },
       load_whole_vectors, wrong_result, 2},
      {"workspace_not_cleared", "A split sum starts from what the workspace held",
       [](const Case& p) { return p.op == Op::conv_backward_filter && p.conv().x_shape[0] > 2; }, add_unset_workspace,
       wrong_result, 3},
      {"ambiguous_layout", "With one channel, two paths guess different layouts (PyTorch 82060)", has_guessable_layout,
       misreading([](Case& /*p*/, Operands& in) { std::ranges::reverse(in[Role::w]); }), wrong_result, 2},
      {"broadcast_as_packed", "A broadcast gradient is read as if it were packed",
       [](const Case& p) {
         return p.op == Op::conv_backward_filter && is_broadcast(shape_of(p, Role::y), strides_of(p, Role::y)) &&
                count_of(p, Role::y) < 200;
       },
       striding(Role::y, without_gaps), wrong_result, 2},
      {"unit_axis_stride", "The batch distance comes from a size-1 axis of stride 0 (mkl_fft 21)",
       has_unit_axis_of_stride_0,
       striding(Role::x,
                [](const TensorView& x) {
                  Dims strides = x.strides;
                  strides[1] = 0;
                  return strides;
                }),
       wrong_result, 2},
      {"long_strided", "Long transforms ignore the stride (rocFFT 301)", is_long_and_strided,
       striding(Role::x,
                [](const TensorView& x) {
                  Dims strides = x.strides;
                  strides[std::ranges::max_element(x.shape) - x.shape.begin()] = 1;
                  return strides;
                }),
       wrong_result, 8192},
      {"pitched_output", "A pitched output is written as if packed (CUTLASS 1323)",
       [](const Case& p) { return p.op == Op::conv_forward && !is_dense(p, Role::y); }, striding(Role::y, without_gaps),
       out_of_bounds, 2},
      {"vector_store_overrun", "The last vector is stored whole",
       [](const Case& p) { return p.op == Op::fft_c2r && count_of(p, Role::y) > 4 && count_of(p, Role::y) % 4 != 0; },
       store_whole_vectors, out_of_bounds, 5},
      {"workspace_overrun", "The workspace's size leaves the dilation out",
       [](const Case& p) { return p.op == Op::conv_transpose && p.conv().axes[0].dilation > 1; },
       [](const Call& call) {
         run_correctly(call);
         *(call.workspace.data() + call.workspace.size()) = {};
       },
       out_of_bounds},
      {"c2r_destroys_input", "Multi-axis f64 c2r uses its input as scratch (JAX 9946)",
       [](const Case& p) {
         return p.op == Op::fft_c2r && p.fft().axes.size() > 1 && dtype_of(p, Role::x) == DType::c128;
       },
       [](const Call& call) {
         run_correctly(call);
         if (!call.problem.fft().in_place) write_values(call.tensors[Role::x], Values(count_of(call.problem, Role::x)));
       },
       input_modified},
      {"filter_flipped_in_place", "The filter is flipped where it lies, and left so",
       [](const Case& p) { return p.op == Op::conv_backward_data && p.conv().mode == Mode::convolution; },
       flip_filter_in_place, input_modified, 2},

      {"channel_alignment", "f16 loads need four channels at a time (CUTLASS 651)",
       [](const Case& p) {
         return p.op == Op::conv_backward_data && common_dtype(p) == DType::f16 &&
                p.conv().layout == Layout::channels_last && p.conv().x_shape[1] % 4 != 0;
       },
       refusing_with("misaligned address"), error},
      {"odd_offset_rejected", "r2c fails on real input at an odd offset (CuPy 9229)",
       [](const Case& p) { return p.op == Op::fft_r2c && p.storage[Role::x].offset % 2 != 0; },
       refusing_with("invalid value"), error},
      {"empty_batch_divides", "The work is divided by a batch of 0 (NNlib.jl 763)",
       [](const Case& p) { return p.op == Op::conv_forward && p.conv().x_shape[0] == 0; },
       [](const Call& /*call*/) { std::raise(SIGFPE); }, crash},
      {"wide_padding_crash", "Padding wider than the kernel makes a count negative",
       [](const Case& p) {
         return p.op == Op::conv_backward_filter &&
                p.conv().axes.back().low > p.conv().axes.back().span(p.conv().w_shape.back());
       },
       [](const Call& /*call*/) { std::raise(SIGSEGV); }, crash, 3},
      {"wide_kernel_hang", "A loop never ends if a strided kernel is wider than the input",
       [](const Case& p) {
         return p.op == Op::conv_forward && p.conv().w_shape.back() > p.conv().x_shape.back() &&
                p.conv().axes.back().stride > 1;
       },
       [](const Call& /*call*/) { std::this_thread::sleep_for(std::chrono::hours(1)); }, timeout, 2},
  };
}

}  // namespace kerncheck::selftest
