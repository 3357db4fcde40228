// Shows, without kerncheck, what docs/faults.md lists for oneDNN 2.6 and 3.x. Give names to run only those.
//   c++ -std=c++17 onednn_bugs.cpp -ldnnl && OMP_NUM_THREADS=1 ./a.out [NAME...]
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <oneapi/dnnl/dnnl.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using dnnl::algorithm;
using dnnl::memory;
using Dims = memory::dims;
using Tag = memory::format_tag;
using Type = memory::data_type;
using Floats = std::vector<float>;

constexpr auto inference = dnnl::prop_kind::forward_inference;
constexpr auto direct = algorithm::convolution_direct;
constexpr int first_operand = DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1;

const dnnl::engine& cpu() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

template <class Layout = Dims>
memory::desc f32(const Dims& shape, const Layout& layout) {
  return {shape, Type::f32, layout};
}

/// `values` are repeated over all of the tensor's memory, with its gaps.
template <class T = float>
memory filled(const memory::desc& description, const std::vector<T>& values) {
  memory tensor(description, cpu());
  for (size_t i = 0; i < description.get_size() / sizeof(T); ++i)
    static_cast<T*>(tensor.get_data_handle())[i] = values[i % values.size()];
  return tensor;
}

/// To the first implementation whose name starts with `name`.
void advance_to(const std::string& name, dnnl::primitive_desc& found) {
  while (std::string(found.impl_info_str()).rfind(name, 0) != 0) {
    if (!found.next_impl()) throw std::runtime_error("no implementation " + name);
  }
}

template <class Op, class... Arguments>
typename Op::primitive_desc find(const std::string& name, const dnnl::post_ops& steps, const Arguments&... arguments) {
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(steps);
#if DNNL_VERSION_MAJOR >= 3
  typename Op::primitive_desc found(cpu(), arguments..., attributes);
#else
  typename Op::primitive_desc found(typename Op::desc(arguments...), attributes, cpu());
#endif
  advance_to(name, found);
  return found;
}

/// The same for a gradient, whose arguments are those of its forward convolution.
template <class Op, class... Arguments>
typename Op::primitive_desc find_gradient(const std::string& name, const dnnl::primitive_attr& attributes,
                                          const Arguments&... arguments) {
  const auto forward = find<dnnl::convolution_forward>("", {}, dnnl::prop_kind::forward_training, direct, arguments...);
#if DNNL_VERSION_MAJOR >= 3
  typename Op::primitive_desc found(cpu(), direct, arguments..., forward, attributes);
#else
  typename Op::primitive_desc found(typename Op::desc(direct, arguments...), attributes, cpu(), forward);
#endif
  advance_to(name, found);
  return found;
}

void execute(const dnnl::primitive_desc& implementation, const std::unordered_map<int, memory>& arguments) {
  std::printf("%s: ", implementation.impl_info_str());
  std::fflush(stdout);
  dnnl::stream stream(cpu());
  dnnl::primitive(implementation).execute(stream, arguments);
  stream.wait();
}

/// Compares the start of the tensor's memory.
template <class T = float>
bool differs(const memory& y, const std::vector<T>& want, double allowed = 0) {
  bool is_wrong = false;
  for (size_t i = 0; i < want.size(); ++i) {
    const double got = static_cast<const T*>(y.get_data_handle())[i];
    std::printf("want %g, got %g; ", static_cast<double>(want[i]), got);
    is_wrong |= !(std::abs(got - want[i]) <= allowed);
  }
  return is_wrong;
}

/// With weights of ones, in the layout that the implementation wants. A bias, and y, keep their own.
struct Convolution {
  memory x;
  Dims w_shape;
  memory y;
  memory bias{};
  dnnl::post_ops steps{};
  memory operand{};
  bool is_grouped = false;
  /// At the high end of the first spatial axis.
  int64_t padding = 0;

  void run(const std::string& name) const {
    const size_t rank = w_shape.size() - 2 - (is_grouped ? 1 : 0);
    Dims high(rank, 0);
    high[0] = padding;
    const auto found = find<dnnl::convolution_forward>(name, steps, inference, direct, x.get_desc(),
                                                       f32(w_shape, Tag::any), bias ? bias.get_desc() : memory::desc(),
                                                       y.get_desc(), Dims(rank, 1), Dims(rank, 0), high);
    std::unordered_map<int, memory> arguments{
        {DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, filled(found.weights_desc(), {1})}, {DNNL_ARG_DST, y}};
    if (bias) arguments[DNNL_ARG_BIAS] = bias;
    if (operand) arguments[first_operand] = operand;
    execute(found, arguments);
  }
};

void multiply(const std::string& name, const memory& x, const memory& w, const memory& y,
              const dnnl::post_ops& steps = {}, const memory& operand = {}) {
  std::unordered_map<int, memory> arguments{{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, y}};
  if (operand) arguments[first_operand] = operand;
  execute(find<dnnl::matmul>(name, steps, x.get_desc(), w.get_desc(), y.get_desc()), arguments);
}

void append(dnnl::post_ops& steps, algorithm function, float alpha) {
#if DNNL_VERSION_MAJOR >= 3
  steps.append_eltwise(function, alpha, 0);
#else
  steps.append_eltwise(1, function, alpha, 0);
#endif
}

bool strided_bias() {
  Convolution conv{filled(f32({1, 2, 3}, Tag::nwc), {0}), {2, 2, 2}, filled(f32({1, 2, 2}, Tag::nwc), {0})};
  Floats bias{1, 99, 2, 99};
  conv.bias = memory(f32({2}, {2}), cpu(), bias.data());
  conv.run("");
  return differs(conv.y, {1, 2});
}

bool batch_stride() {
  Floats x{1, 99, 2, 99};
  const Convolution conv{
      memory(f32({2, 1, 1}, {2, 1, 1}), cpu(), x.data()), {1, 1, 1}, filled(f32({2, 1, 1}, Tag::ncw), {0})};
  conv.run("x64:gemm");
  return differs(conv.y, {1, 2});
}

bool filter_gradient_overruns_scratchpad() {
  const memory x = filled(f32({1, 1, 2000}, Tag::nwc), {1});
  const memory dy = filled(f32({1, 1, 1000}, Tag::nwc), {1});
  const memory::desc w = f32({1, 1, 1}, Tag::any);
  const Dims stride{2};
  const Dims padding{0};
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const auto found = find_gradient<dnnl::convolution_backward_weights>("", attributes, x.get_desc(), w, dy.get_desc(),
                                                                       stride, padding, padding);
  const auto size = static_cast<long>(found.scratchpad_desc().get_size());
  std::vector<char> scratchpad(size + 65536, 'u');
  execute(found, {{DNNL_ARG_SRC, x},
                  {DNNL_ARG_DIFF_DST, dy},
                  {DNNL_ARG_DIFF_WEIGHTS, filled(found.diff_weights_desc(), {0})},
                  {DNNL_ARG_SCRATCHPAD, memory(found.scratchpad_desc(), cpu(), scratchpad.data())}});
  const long changed =
      std::count_if(scratchpad.begin() + size, scratchpad.end(), [](char byte) { return byte != 'u'; });
  std::printf("%ld bytes changed after a scratchpad of %ld; ", changed, size);
  return changed > 0;
}

bool dilated_strided_filter_gradient() {
  const memory x = filled(f32({1, 1, 41}, Tag::nwc), {1});
  const memory dy = filled(f32({1, 1, 29}, Tag::nwc), {1});
  const memory::desc any = f32({1, 1, 7}, Tag::any);
  const Dims stride{2};
  // oneDNN counts the gaps between taps, so this is a dilation of 4.
  const Dims gaps{3};
  const Dims low{16};
  const Dims high{24};
  const auto found = find_gradient<dnnl::convolution_backward_weights>("jit:avx512", {}, x.get_desc(), any,
                                                                       dy.get_desc(), stride, gaps, low, high);
  memory packed = filled(found.diff_weights_desc(), {0});
  execute(found, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_DIFF_WEIGHTS, packed}});
  memory dw = filled(f32({1, 1, 7}, Tag::oiw), {0});
  dnnl::reorder(packed, dw).execute(dnnl::stream(cpu()), packed, dw);
  // Each tap meets the 21 even positions of x, but the last two start past some of them.
  return differs(dw, {21, 21, 21, 21, 21, 19, 17});
}

bool data_gradient_reads_past_its_output() {
  // dx is the last two floats before a page that cannot be read.
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  auto* pages = static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE) != 0) throw std::runtime_error("no guard page");
  const memory dx(f32({1, 1, 2}, Tag::nwc), cpu(), pages + page - 2 * sizeof(float));
  const memory dy = filled(f32({1, 513, 1}, Tag::nwc), {1});
  const memory::desc w = f32({513, 1, 2}, Tag::any);
  const Dims stride{1};
  const Dims padding{0};
  const auto found = find_gradient<dnnl::convolution_backward_data>("jit:avx512", {}, dx.get_desc(), w, dy.get_desc(),
                                                                    stride, padding, padding);
  execute(found,
          {{DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_WEIGHTS, filled(found.weights_desc(), {1})}, {DNNL_ARG_DIFF_SRC, dx}});
  return differs(dx, {513, 513});
}

bool depthwise_sum_crashes() {
  Convolution conv{
      filled(f32({1, 5, 1, 2}, Tag::nhwc), {1}), {5, 1, 1, 1, 1}, filled(f32({1, 5, 1, 2}, Tag::nhwc), {1})};
  conv.is_grouped = true;
  conv.steps.append_sum(1);
  conv.run("jit_dw:sse41");
  return differs(conv.y, {2});
}

bool sum_with_misaligned_bias_crashes() {
  Convolution conv{filled(f32({1, 3, 1}, Tag::ncw), {1}), {8, 3, 1}, filled(f32({1, 8, 1}, Tag::nCw8c), {1})};
  alignas(16) float bias[9] = {};
  conv.bias = memory(f32({8}, Tag::a), cpu(), bias + 1);
  conv.steps.append_sum(1);
  conv.run("jit:sse41");
  return differs(conv.y, {4});
}

bool softplus_of_negative_arguments() {
  const Floats x{-14, -16, -20, -30, -50, -80};
  Floats want;
  for (const float value : x) want.push_back(std::log1p(std::exp(value)));
  const memory y = filled(f32({6, 1}, Tag::ab), {0});
  dnnl::post_ops steps;
  append(steps, algorithm::eltwise_soft_relu, 1);
  multiply("", filled(f32({6, 1}, Tag::ab), x), filled(f32({1, 1}, Tag::ab), {1}), y, steps);
  return differs(y, want, 2e-7);
}

bool im2col_operand_position() {
  Convolution conv{filled(f32({1, 1, 2}, Tag::nwc), {0}), {1, 1, 1}, filled(f32({1, 1, 2}, Tag::nwc), {0})};
  conv.operand = filled(conv.y.get_desc(), {1, 2});
  conv.steps.append_binary(algorithm::binary_add, conv.operand.get_desc());
  conv.run("x64:gemm");
  return differs(conv.y, {1, 2});
}

bool im2col_operand_channel() {
  Convolution conv{
      filled(f32({1, 1, 1, 1, 1}, Tag::ndhwc), {0}), {2, 1, 1, 1, 1}, filled(f32({1, 2, 2, 1, 1}, Tag::ndhwc), {0})};
  conv.padding = 1;
  conv.operand = filled(f32({1, 2, 1, 1, 1}, Tag::ncdhw), {1, 2});
  conv.steps.append_binary(algorithm::binary_add, conv.operand.get_desc());
  conv.run("x64:gemm");
  return differs(conv.y, {1, 2, 1, 2});
}

bool matmul_operand_counts_gaps() {
  Floats values(6, 0);
  const memory y(f32({2, 1, 2}, {3, 2, 1}), cpu(), values.data());
  const memory operand = filled(f32({1, 1, 2}, Tag::abc), {1, 2});
  dnnl::post_ops steps;
  steps.append_binary(algorithm::binary_add, operand.get_desc());
  multiply("gemm", filled(f32({2, 1, 1}, Tag::abc), {0}), filled(f32({2, 1, 2}, Tag::abc), {0}), y, steps, operand);
  return differs(y, {1, 2, 0, 1, 2});
}

bool function_twice_keeps_parameters() {
  const memory y = filled(f32({1, 1}, Tag::ab), {0});
  dnnl::post_ops steps;
  append(steps, algorithm::eltwise_relu, 2);
  append(steps, algorithm::eltwise_relu, 0);
  multiply("", filled(f32({1, 1}, Tag::ab), {-1}), filled(f32({1, 1}, Tag::ab), {1}), y, steps);
  return differs(y, {0});
}

bool int8_pairs_saturate() {
  const memory y = filled<int32_t>({{16, 16}, Type::s32, Tag::ab}, {0});
  multiply("", filled<uint8_t>({{16, 2}, Type::u8, Tag::ab}, {255}),
           filled<int8_t>({{2, 16}, Type::s8, Tag::ab}, {127}), y);
  return differs<int32_t>(y, {64770});
}

bool int8_weights_are_halved() {
  const memory x = filled<int8_t>({{1, 1, 4}, Type::s8, Tag::nwc}, {1});
  const memory y = filled<int32_t>({{1, 1, 4}, Type::s32, Tag::nwc}, {0});
  const auto found = find<dnnl::convolution_forward>("jit", {}, inference, direct, x.get_desc(),
                                                     memory::desc({1, 1, 1}, Type::s8, Tag::any), y.get_desc(), Dims{1},
                                                     Dims{0}, Dims{0});
  memory w = filled<int8_t>({{1, 1, 1}, Type::s8, Tag::abc}, {1});
  memory packed(found.weights_desc(), cpu());
  dnnl::reorder(w, packed).execute(dnnl::stream(cpu()), w, packed);
  execute(found, {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_DST, y}});
  return differs<int32_t>(y, {1});
}

bool int8_rounding_cannot_be_generated() {
  dnnl::post_ops steps;
  append(steps, algorithm::eltwise_round, 0);
  const auto found = find<dnnl::convolution_forward>(
      "jit_int8:avx512", steps, inference, direct, memory::desc({1, 8, 9}, Type::u8, Tag::nwc),
      memory::desc({2, 8, 4, 1}, Type::s8, Tag::any), memory::desc({1, 16, 9}, Type::s8, Tag::nwc), Dims{1}, Dims{0},
      Dims{0});
  try {
    const dnnl::primitive made(found);
    return false;
  } catch (const dnnl::error& error) {
    std::printf("%s: %s; ", found.impl_info_str(), error.what());
    return true;
  }
}

bool int8_gemm_ignores_lack_of_memory() {
#if DNNL_VERSION_MAJOR >= 3
  throw std::runtime_error("only in version 2");
#else
  // The rows of x lie 1 GiB apart, and there is memory for x but not for a copy with its gaps.
  constexpr int64_t pitch = int64_t{1} << 30;
  const memory x({{2, 1}, Type::s8, Dims{pitch, 1}}, cpu());
  for (const int64_t row : {0, 1}) static_cast<int8_t*>(x.get_data_handle())[row * pitch] = 1;
  const memory w = filled<int8_t>({{1, 1}, Type::s8, Tag::ab}, {3});
  const memory y = filled<int32_t>({{2, 1}, Type::s32, Tag::ab}, {-1});
  dnnl::primitive_attr attributes;
  attributes.set_zero_points(DNNL_ARG_WEIGHTS, 0, {1});
  const dnnl::matmul::primitive_desc found({x.get_desc(), w.get_desc(), y.get_desc()}, attributes, cpu());
  const rlimit limit{3 * pitch, 3 * pitch};
  setrlimit(RLIMIT_AS, &limit);
  execute(found, {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, y}});
  return differs<int32_t>(y, {2, 2});
#endif
}

/// In a process of its own, since some faults end it.
void show(const char* name, bool (*is_present)()) {
  std::printf("%s  ", name);
  std::fflush(stdout);
  if (fork() == 0) {
    int status = 0;
    try {
      status = is_present() ? 1 : 0;
    } catch (const std::exception& error) {
      std::printf("%s; ", error.what());
    }
    std::fflush(stdout);
    _exit(status);
  }
  int status = 0;
  wait(&status);
  if (WIFSIGNALED(status)) std::printf("signal %d; ", WTERMSIG(status));
  std::printf("%s\n", status != 0 ? "present" : "absent");
}

}  // namespace

int main(int count, char** names) {
  std::printf("oneDNN %d.%d.%d\n", dnnl::version()->major, dnnl::version()->minor, dnnl::version()->patch);
#define SHOW(bug) \
  if (count == 1 || std::count(names + 1, names + count, std::string(#bug)) != 0) show(#bug, bug)
  SHOW(strided_bias);
  SHOW(batch_stride);
  SHOW(filter_gradient_overruns_scratchpad);
  SHOW(dilated_strided_filter_gradient);
  SHOW(data_gradient_reads_past_its_output);
  SHOW(depthwise_sum_crashes);
  SHOW(sum_with_misaligned_bias_crashes);
  SHOW(softplus_of_negative_arguments);
  SHOW(im2col_operand_position);
  SHOW(im2col_operand_channel);
  SHOW(matmul_operand_counts_gaps);
  SHOW(function_twice_keeps_parameters);
  SHOW(int8_pairs_saturate);
  SHOW(int8_weights_are_halved);
  SHOW(int8_rounding_cannot_be_generated);
  SHOW(int8_gemm_ignores_lack_of_memory);
}
