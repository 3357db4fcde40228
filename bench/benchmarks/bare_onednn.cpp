// The least that a program can do to get a plain f32 convolution from oneDNN: the yardstick for what the cpu backend
// adds. All is made and bound beforehand. A call only runs the primitive and the reorder of the filter, which the fast
// kernels need in a layout of their own.
#include <kerncheck/plugin.hpp>
#include <oneapi/dnnl/dnnl.hpp>

namespace {

using dnnl::memory;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

memory::dims dims(const int64_t* values, int count) { return {values, values + count}; }

memory as_memory(const DLTensor& tensor) {
  return {{dims(tensor.shape, tensor.ndim), memory::data_type::f32, dims(tensor.strides, tensor.ndim)},
          engine(),
          tensor.data};
}

template <class Primitive, class... Operation, class... Hint>
typename Primitive::primitive_desc describe(const std::tuple<Operation...>& operation, const Hint&... hint) {
  return std::apply(
      [&](const auto&... arguments) -> typename Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR >= 3
        return {engine(), arguments..., hint...};
#else
        return {typename Primitive::desc(arguments...), engine(), hint...};
#endif
      },
      operation);
}

dnnl::primitive_desc describe(const kerncheck_call& call, const memory& x, const memory& y) {
  const kerncheck_conv& conv = *call.conv;
  const memory::desc w(dims(call.w->shape, call.w->ndim), memory::data_type::f32, memory::format_tag::any);
  const std::tuple operation(dnnl::algorithm::convolution_direct, x.get_desc(), w, y.get_desc(),
                             dims(conv.stride, conv.spatial_rank), dims(conv.padding_low, conv.spatial_rank),
                             dims(conv.padding_high, conv.spatial_rank));
  const bool is_forward = call.op == KERNCHECK_CONV_FORWARD;
  const std::tuple kind(is_forward ? dnnl::prop_kind::forward_inference : dnnl::prop_kind::forward_training);
  auto forward = describe<dnnl::convolution_forward>(std::tuple_cat(kind, operation));
  if (is_forward) return forward;
  if (call.op == KERNCHECK_CONV_BACKWARD_DATA) return describe<dnnl::convolution_backward_data>(operation, forward);
  return describe<dnnl::convolution_backward_weights>(operation, forward);
}

class BareConvolution {
 public:
  explicit BareConvolution(const kerncheck_call& call) : writes_filter_(call.op == KERNCHECK_CONV_BACKWARD_FILTER) {
    const memory x = as_memory(*call.x);
    const memory y = as_memory(*call.y);
    const memory given_w = as_memory(*call.w);
    const dnnl::primitive_desc description = describe(call, x, y);
    const int w_id = writes_filter_ ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS;
    const memory::desc wanted = description.query_md(dnnl::query::exec_arg_md, w_id);
    memory w = given_w;
    if (wanted != given_w.get_desc()) {
      w = memory(wanted, engine());
      const memory& from = writes_filter_ ? w : given_w;
      const memory& to = writes_filter_ ? given_w : w;
      reorder_ = dnnl::reorder(from, to);
      reorder_arguments_ = {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}};
    }
    convolution_ = dnnl::primitive(description);
    arguments_ = {{call.op == KERNCHECK_CONV_BACKWARD_DATA ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, x},
                  {w_id, w},
                  {call.op == KERNCHECK_CONV_FORWARD ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST, y}};
  }

  void operator()(const kerncheck::Call& /*call*/) {
    if (reorder_ && !writes_filter_) reorder_.execute(stream_, reorder_arguments_);
    convolution_.execute(stream_, arguments_);
    if (reorder_ && writes_filter_) reorder_.execute(stream_, reorder_arguments_);
    stream_.wait();
  }

 private:
  bool writes_filter_;
  dnnl::stream stream_{engine()};
  dnnl::primitive convolution_;
  dnnl::primitive reorder_;
  std::unordered_map<int, memory> arguments_;
  std::unordered_map<int, memory> reorder_arguments_;
};

}  // namespace

const kerncheck_backend* kerncheck_plugin() {
  return kerncheck::Kernel()
      .name("bare oneDNN")
      .domain("plain, op=conv_forward|conv_backward_data|conv_backward_filter, layout=any, stride=any, padding>=0")
      .prepare([](const kerncheck::Call& call) { return BareConvolution(call.raw()); });
}
