#include "hunt/export/cpp_parts.hpp"

#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

constexpr std::string_view cpp_basics = R"text(#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

using Dims = std::vector<int64_t>;
using Wide = std::complex<long double>;
using Values = std::vector<Wide>;

// Strides count elements.
template <class T>
struct Tensor {
  T* data = nullptr;
  Dims shape, strides;

  T& operator[](const Dims& at) const {
    int64_t offset = 0;
    for (size_t axis = 0; axis < at.size(); ++axis) offset += at[axis] * strides[axis];
    return data[offset];
  }
};

inline int64_t flat_index(const Dims& at, const Dims& shape) {
  int64_t index = 0;
  for (size_t axis = 0; axis < at.size(); ++axis) index = index * shape[axis] + at[axis];
  return index;
}

inline int64_t element_count(const Dims& shape) {
  int64_t count = 1;
  for (int64_t extent : shape) count *= extent;
  return count;
}

template <class Visit>
void for_each_index(const Dims& shape, Visit visit) {
  Dims at(shape.size());
  for (int64_t left = element_count(shape); left > 0; --left) {
    visit(at);
    for (size_t axis = at.size(); axis-- > 0 && ++at[axis] == shape[axis];) at[axis] = 0;
  }
}

template <class T>
Wide load(T value) { return static_cast<double>(value); }
template <class T>
Wide load(std::complex<T> value) { return {value.real(), value.imag()}; }
template <class T>
void store(std::complex<T>& place, Wide value) { place = std::complex<T>(value); }
template <class T>
void store(T& place, Wide value) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::is_integer) value = std::clamp<long double>(std::rint(value.real()), Limits::min(), Limits::max());
  place = static_cast<T>(static_cast<double>(value.real()));
})text";

constexpr std::string_view cpp_bfloat16 = R"text(

struct BFloat16 { uint16_t bits; };
inline Wide load(BFloat16 value) {
  const uint32_t bits = uint32_t{value.bits} << 16;
  float single;
  std::memcpy(&single, &bits, sizeof bits);
  return single;
}
inline void store(BFloat16& place, Wide value) {
  const auto single = static_cast<float>(value.real());
  uint32_t bits;
  std::memcpy(&bits, &single, sizeof bits);
  place.bits = static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
})text";

constexpr std::string_view cpp_complex32 = R"text(

struct Complex32 { _Float16 real, imag; };
inline Wide load(Complex32 value) { return {load(value.real).real(), load(value.imag).real()}; }
inline void store(Complex32& place, Wide value) {
  store(place.real, value.real());
  store(place.imag, value.imag());
})text";

constexpr std::string_view cpp_conv_settings = R"text(

enum class Activation { none, relu, sigmoid, tanh };
struct Conv {
  Dims stride, dilation, low_padding;
  int64_t groups;
  bool flips;
  Wide alpha, beta;
  Activation activation;
};)text";

constexpr std::string_view cpp_conv = R"text(// YOUR KERNEL GOES HERE, in place of this plain loop. It writes $out.
template <class X, class W, class Y>
void $op(const Conv& conv, const Tensor<X>& x, const Tensor<W>& w, const Tensor<Y>& y,
    const Tensor<Y>& bias = {}) {
  Values total(element_count($out.shape));
  Dims positions = $narrow.shape;
  positions[1] = 1;
  for_each_index(w.shape, [&](const Dims& tap) {
    Dims o, i;
    for_each_index(positions, [&](const Dims& position) {
      o = i = position;
      o[1] = tap[0];
      i[1] = tap[0] / (w.shape[0] / conv.groups) * w.shape[1] + tap[1];
      for (size_t a = 2; a < i.size(); ++a) {
        const int64_t place = conv.flips ? w.shape[a] - 1 - tap[a] : tap[a];
        i[a] = o[a] * conv.stride[a - 2] + place * conv.dilation[a - 2] - conv.low_padding[a - 2];
        if (i[a] < 0 || i[a] >= $wide.shape[a]) return;
      }
      $term;
    });
  });
  for_each_index($out.shape, [&](const Dims& at) {
    Wide value = conv.alpha * total[flat_index(at, $out.shape)];
    if (conv.beta != 0.0L) value += conv.beta * load($out[at]);
    if (bias.data != nullptr) value += load(bias[{at[1]}]);
    if (conv.activation == Activation::relu && value.real() < 0) value = 0;
    if (conv.activation == Activation::sigmoid) value = 1 / (1 + std::exp(-value.real()));
    if (conv.activation == Activation::tanh) value = std::tanh(value.real());
    store($out[at], value);
  });
})text";

constexpr std::string_view cpp_fft = R"text(// YOUR KERNEL GOES HERE, in place of this plain loop. It writes y.
template <class X, class Y>
void $op(const Dims& shape, const Dims& axes, bool forward, long double divisor, const Tensor<X>& x,
    const Tensor<Y>& y) {
  Values signal;
  Dims extents = x.shape;
  for_each_index(extents, [&](const Dims& at) { signal.push_back(load(x[at])); });
  for (const int64_t axis : axes) {
    const int64_t n = shape[axis];
    Values roots, next;
    for (int64_t j = 0; j < n; ++j) roots.push_back(std::polar(1.0L, (forward ? -2 : 2) * std::acos(-1.0L) * j / n));
    const Dims before = extents;
    extents[axis] = y.shape[axis];
    for_each_index(extents, [&](Dims at) {
      Wide sum = 0;
      for (int64_t j = 0, k = at[axis]; j < n; ++j) {
        const bool is_mirrored = j >= before[axis];  // A half spectrum lacks the conjugates.
        at[axis] = is_mirrored ? n - j : j;
        const Wide value = signal[flat_index(at, before)];
        sum += (is_mirrored ? std::conj(value) : value) * roots[j * k % n];
      }
      next.push_back(sum);
    });
    signal = next;
  }
  for_each_index(y.shape, [&](const Dims& at) { store(y[at], signal[flat_index(at, y.shape)] / divisor); });
})text";

/// By op.
constexpr std::array<std::string_view, 4> cpp_terms{
    "total[flat_index(o, y.shape)] += load(x[i]) * load(w[tap])",
    "total[flat_index(i, x.shape)] += load(y[o]) * std::conj(load(w[tap]))",
    "total[flat_index(tap, w.shape)] += load(y[o]) * std::conj(load(x[i]))",
    "total[flat_index(i, y.shape)] += load(x[o]) * load(w[tap])"};

constexpr std::string_view cpp_memory =
    R"text(// The tensors lie in here as they did when the fault was seen: from a 256-byte boundary on, amid NaN.
constexpr size_t memory_size = $bytes;
unsigned char* const memory = static_cast<unsigned char*>(std::aligned_alloc(256, memory_size));

inline void poison(size_t begin, size_t end, uint16_t nan) {
  for (; begin < end; begin += 2) std::memcpy(memory + begin, &nan, 2);
}

template <class T>
Tensor<T> place(size_t byte, const Dims& shape, const Dims& strides, const Values& values = {}) {
  const Tensor<T> tensor{reinterpret_cast<T*>(memory + byte), shape, strides};
  if (!values.empty()) for_each_index(shape, [&](const Dims& at) { store(tensor[at], values[flat_index(at, shape)]); });
  return tensor;
}

// Reads what a kernel may write, and copies it into `snapshot`, so that any other change stands out.
template <class T>
Values collect(const Tensor<T>& tensor, std::vector<unsigned char>& snapshot) {
  Values values;
  for_each_index(tensor.shape, [&](const Dims& at) {
    values.push_back(load(tensor[at]));
    std::memcpy(&snapshot[reinterpret_cast<unsigned char*>(&tensor[at]) - memory], &tensor[at], sizeof(T));
  });
  return values;
}

inline int wrong(const char* what) {
  std::printf("WRONG: %s\n", what);
  return 1;
})text";

constexpr std::string_view cpp_npy_reader = R"text(

// From beside this source file, or else from the current folder.
template <class T>
Values read_npy(const std::string& name, size_t count) {
  const std::string source = __FILE__;
  std::FILE* file = std::fopen((source.substr(0, source.rfind('/') + 1) + name).c_str(), "rb");
  if (file == nullptr) file = std::fopen(name.c_str(), "rb");
  std::vector<T> elements(count);
  if (file == nullptr || std::fseek(file, -static_cast<long>(count * sizeof(T)), SEEK_END) != 0 ||
      std::fread(elements.data(), sizeof(T), count, file) != count) {
    std::fprintf(stderr, "cannot read %s\n", name.c_str());
    std::exit(2);
  }
  std::fclose(file);
  Values values;
  for (const T& element : elements) values.push_back(load(element));
  return values;
})text";

}  // namespace

std::string_view cpp_type(DType dtype) {
  constexpr auto names = name_list("_Float16", "BFloat16", "float", "double", "Complex32", "std::complex<float>",
                                   "std::complex<double>", "int8_t", "uint8_t", "int32_t");
  return names[static_cast<size_t>(dtype)];
}

std::string cpp_prelude(const std::set<DType>& dtypes, bool has_conv) {
  return fmt::format("{}{}{}{}", cpp_basics, dtypes.contains(DType::bf16) ? cpp_bfloat16 : "",
                     dtypes.contains(DType::c32) ? cpp_complex32 : "", has_conv ? cpp_conv_settings : "");
}

std::string cpp_kernel(Op op) {
  const std::string name(name_of(op));
  if (!is_conv(op)) return filled_in(cpp_fft, {{"op", name}});
  return filled_in(cpp_conv, {{"op", name},
                              {"out", std::string(name_of(output_role(op)))},
                              {"narrow", op == Op::conv_transpose ? "x" : "y"},
                              {"wide", op == Op::conv_transpose ? "y" : "x"},
                              {"term", std::string(cpp_terms[static_cast<size_t>(op)])}});
}

std::string cpp_harness(int64_t memory_bytes, bool reads_files) {
  return filled_in(cpp_memory, {{"bytes", std::to_string(memory_bytes)}}).append(reads_files ? cpp_npy_reader : "");
}

}  // namespace kerncheck
