#pragma once

#include "gpu/cudnn/runtime.hpp"

namespace kerncheck::gpu::cudnn {

/// The tag that cuDNN wants beside a value of a C++ type.
template <class T>
constexpr cudnnBackendAttributeType_t attribute_type() {
  if constexpr (std::is_same_v<T, int64_t>)
    return CUDNN_TYPE_INT64;
  else if constexpr (std::is_same_v<T, char>)
    return CUDNN_TYPE_CHAR;
  else if constexpr (std::is_same_v<T, bool>)
    return CUDNN_TYPE_BOOLEAN;
  else if constexpr (std::is_same_v<T, double>)
    return CUDNN_TYPE_DOUBLE;
  else if constexpr (std::is_same_v<T, std::byte*>)
    return CUDNN_TYPE_VOID_PTR;
  else if constexpr (std::is_same_v<T, cudnnHandle_t>)
    return CUDNN_TYPE_HANDLE;
  else if constexpr (std::is_same_v<T, cudnnDataType_t>)
    return CUDNN_TYPE_DATA_TYPE;
  else if constexpr (std::is_same_v<T, cudnnConvolutionMode_t>)
    return CUDNN_TYPE_CONVOLUTION_MODE;
  else if constexpr (std::is_same_v<T, cudnnPointwiseMode_t>)
    return CUDNN_TYPE_POINTWISE_MODE;
  else if constexpr (std::is_same_v<T, cudnnNanPropagation_t>)
    return CUDNN_TYPE_NAN_PROPOGATION;
  else if constexpr (std::is_same_v<T, cudnnBackendHeurMode_t>)
    return CUDNN_TYPE_HEUR_MODE;
  else if constexpr (std::is_same_v<T, cudnnBackendNumericalNote_t>)
    return CUDNN_TYPE_NUMERICAL_NOTE;
  else if constexpr (std::is_same_v<T, cudnnBackendBehaviorNote_t>)
    return CUDNN_TYPE_BEHAVIOR_NOTE;
  else if constexpr (std::is_same_v<T, cudnnBackendKnobType_t>)
    return CUDNN_TYPE_KNOB_TYPE;
  else
    static_assert(sizeof(T) == 0, "cuDNN has no attribute of this type");
}

/// A shared reference to a descriptor of the graph API. It keeps alive the descriptors that it was given or taken from.
/// Failures throw Error.
class Descriptor {
 public:
  using Attribute = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type);

  template <class T>
  Descriptor& set(Attribute attribute, const T& value) {
    return set_raw(attribute, attribute_type<T>(), 1, &value);
  }
  template <class T>
  Descriptor& set(Attribute attribute, const std::vector<T>& values) {
    return set_raw(attribute, attribute_type<T>(), std::ssize(values), values.data());
  }
  Descriptor& set(Attribute attribute, const Descriptor& part) { return set(attribute, std::vector{part}); }
  Descriptor& set(Attribute attribute, const std::vector<Descriptor>& parts);
  Descriptor& finalize();

  template <class T>
  [[nodiscard]] std::vector<T> values(Attribute attribute) const {
    std::vector<T> found(get_raw(attribute, attribute_type<T>(), 0, nullptr));
    if (!found.empty()) found.resize(get_raw(attribute, attribute_type<T>(), std::ssize(found), found.data()));
    return found;
  }
  [[nodiscard]] int64_t integer(Attribute attribute) const;
  [[nodiscard]] Descriptor part(Attribute attribute, cudnnBackendDescriptorType_t type) const;
  [[nodiscard]] std::vector<Descriptor> parts(Attribute attribute, cudnnBackendDescriptorType_t type) const;
  [[nodiscard]] std::vector<Descriptor> first_parts(Attribute attribute, cudnnBackendDescriptorType_t type,
                                                    int64_t most) const;

  [[nodiscard]] cudnnBackendDescriptor_t get() const;

 private:
  struct Node;

  Descriptor& set_raw(Attribute attribute, cudnnBackendAttributeType_t type, int64_t count, const void* values);
  /// Gives how many values there are, or were written.
  int64_t get_raw(Attribute attribute, cudnnBackendAttributeType_t type, int64_t room, void* values) const;

  std::shared_ptr<Node> node_;
};

}  // namespace kerncheck::gpu::cudnn
