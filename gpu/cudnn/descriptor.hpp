#pragma once

#include "core/dims.hpp"
#include "gpu/cudnn/runtime.hpp"

namespace kerncheck::gpu::cudnn {

/// The tag that cuDNN wants beside a value of a C++ type. It has none for a type that would need converting.
void attribute_type(auto) = delete;
constexpr auto attribute_type(int64_t /*tag*/) { return CUDNN_TYPE_INT64; }
constexpr auto attribute_type(char /*tag*/) { return CUDNN_TYPE_CHAR; }
constexpr auto attribute_type(bool /*tag*/) { return CUDNN_TYPE_BOOLEAN; }
constexpr auto attribute_type(double /*tag*/) { return CUDNN_TYPE_DOUBLE; }
constexpr auto attribute_type(std::byte* /*tag*/) { return CUDNN_TYPE_VOID_PTR; }
constexpr auto attribute_type(cudnnHandle_t /*tag*/) { return CUDNN_TYPE_HANDLE; }
constexpr auto attribute_type(cudnnDataType_t /*tag*/) { return CUDNN_TYPE_DATA_TYPE; }
constexpr auto attribute_type(cudnnConvolutionMode_t /*tag*/) { return CUDNN_TYPE_CONVOLUTION_MODE; }
constexpr auto attribute_type(cudnnPointwiseMode_t /*tag*/) { return CUDNN_TYPE_POINTWISE_MODE; }
constexpr auto attribute_type(cudnnNanPropagation_t /*tag*/) { return CUDNN_TYPE_NAN_PROPOGATION; }
constexpr auto attribute_type(cudnnBackendHeurMode_t /*tag*/) { return CUDNN_TYPE_HEUR_MODE; }
constexpr auto attribute_type(cudnnBackendNumericalNote_t /*tag*/) { return CUDNN_TYPE_NUMERICAL_NOTE; }
constexpr auto attribute_type(cudnnBackendBehaviorNote_t /*tag*/) { return CUDNN_TYPE_BEHAVIOR_NOTE; }
constexpr auto attribute_type(cudnnBackendKnobType_t /*tag*/) { return CUDNN_TYPE_KNOB_TYPE; }

/// A shared reference to a descriptor of the graph API. It keeps alive the descriptors that it was given or taken from.
/// Failures throw Error.
class Descriptor {
 public:
  using Attribute = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type);

  template <class T>
  Descriptor& set(Attribute attribute, const T& value) {
    return set_raw(attribute, attribute_type(T{}), 1, &value);
  }
  template <class T>
  Descriptor& set(Attribute attribute, const std::vector<T>& values) {
    return set_raw(attribute, attribute_type(T{}), std::ssize(values), values.data());
  }
  Descriptor& set(Attribute attribute, const Dims& values) {
    return set_raw(attribute, attribute_type(int64_t{}), std::ssize(values), values.data());
  }
  Descriptor& set(Attribute attribute, const Descriptor& part) { return set(attribute, std::vector{part}); }
  Descriptor& set(Attribute attribute, const std::vector<Descriptor>& parts);
  Descriptor& finalize();

  template <class T>
  [[nodiscard]] std::vector<T> values(Attribute attribute) const {
    std::vector<T> found(get_raw(attribute, attribute_type(T{}), 0, nullptr));
    if (!found.empty()) found.resize(get_raw(attribute, attribute_type(T{}), std::ssize(found), found.data()));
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
