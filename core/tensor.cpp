#include "core/tensor.hpp"

namespace kerncheck {
namespace {

/// Calls `use` with the data as its C++ type, if the dtype has one that needs no conversion by hand.
template <class Use>
bool with_native_type(const TensorView& tensor, Use use) {
  switch (tensor.dtype) {
    case DType::f32: use(reinterpret_cast<float*>(tensor.data)); return true;
    case DType::f64: use(reinterpret_cast<double*>(tensor.data)); return true;
    case DType::c64: use(reinterpret_cast<std::complex<float>*>(tensor.data)); return true;
    case DType::c128: use(reinterpret_cast<std::complex<double>*>(tensor.data)); return true;
    default: return false;
  }
}

}  // namespace

Values read_values(const TensorView& tensor) {
  Values values(element_count(tensor.shape));
  const bool is_native = with_native_type(tensor, [&]<class T>(const T* data) {
    for_each_offset(tensor.shape, tensor.strides, [&](int64_t i, int64_t offset) { values[i] = data[offset]; });
  });
  if (is_native) return values;
  const int64_t size = size_of(tensor.dtype);
  for_each_offset(tensor.shape, tensor.strides, [&](int64_t i, int64_t offset) {
    values[i] = load_element(tensor.dtype, tensor.data + offset * size);
  });
  return values;
}

void write_values(const TensorView& tensor, const Values& values) {
  const bool is_native = with_native_type(tensor, [&]<class T>(T* data) {
    for_each_offset(tensor.shape, tensor.strides, [&](int64_t i, int64_t offset) {
      if constexpr (std::is_floating_point_v<T>) {
        data[offset] = static_cast<T>(values[i].real());
      } else {
        data[offset] = static_cast<T>(values[i]);
      }
    });
  });
  if (is_native) return;
  const int64_t size = size_of(tensor.dtype);
  for_each_offset(tensor.shape, tensor.strides, [&](int64_t i, int64_t offset) {
    store_element(tensor.dtype, tensor.data + offset * size, values[i]);
  });
}

}  // namespace kerncheck
