#include "tests/gpu/stand_in/plan_interpreter.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/dtype.hpp"
#include "core/json.hpp"
#include "ops/geometry.hpp"
#include "tests/gpu/stand_in/convolution.hpp"
#include "tests/gpu/stand_in/pointwise_node.hpp"

namespace kerncheck::stand_in {
namespace {

DType dtype_named(const Json& name) {
  static const std::map<std::string, DType> dtypes{
      {"CUDNN_DATA_HALF", DType::f16},        {"CUDNN_DATA_BFLOAT16", DType::bf16},  {"CUDNN_DATA_FLOAT", DType::f32},
      {"CUDNN_DATA_DOUBLE", DType::f64},      {"CUDNN_DATA_INT8", DType::i8},        {"CUDNN_DATA_INT32", DType::i32},
      {"CUDNN_DATA_FP8_E4M3", DType::f8e4m3}, {"CUDNN_DATA_FP8_E5M2", DType::f8e5m2}};
  return dtypes.at(name.get<std::string>());
}

/// alpha or beta, as an operation of that precision holds it.
double scalar_of(const Json& node, const char* key) {
  const auto value = node.at(key).get<double>();
  return dtype_named(node.at("mathPrec")) == DType::f64 ? value : static_cast<float>(value);
}

ConvAxes axes_of(const Json& node) {
  ConvAxes axes;
  for (size_t i = 0; i < node.at("stride").size(); ++i) {
    axes.push_back({.stride = node.at("stride")[i],
                    .dilation = node.at("dilation")[i],
                    .low = node.at(node.contains("pad") ? "pad" : "pad_lower")[i],
                    .high = node.at(node.contains("pad") ? "pad" : "pad_upper")[i]});
  }
  return axes;
}

/// `stored` is the type of the graph's output.
Roughness roughness_of(const PlanArithmetic& plan, const Convolution& convolution, DType stored) {
  const int64_t elements = element_count(convolution.tensors[output_role(convolution.op)].shape);
  const DType factor = convolution.tensors[factor_roles(convolution.op)[0]].dtype;
  Roughness roughness{.rounds_to_tf32 = plan.uses_tensor_cores && factor == DType::f32,
                      .winograd_tile = plan.winograd_tile};
  if (size_of(stored) != 2) return roughness;
  if (plan.workspace_bytes >= 2 * elements) roughness.staged_in = stored;
  // A lock for each tile of the output takes 4 bytes, and a second copy of it in f32 more than that.
  const bool has_no_room = plan.splits > 1 && plan.workspace_for_splits < std::max<int64_t>(2 * elements, 64);
  if (has_no_room || plan.reduces_in_output_type) roughness.splits = std::max<int64_t>(2, plan.splits);
  return roughness;
}

class Interpreter {
 public:
  Interpreter(const Json& graph, const std::map<int64_t, void*>& pointers) {
    for (const Json& described : graph.at("tensors")) {
      const auto name = described.at("name").get<std::string>();
      TensorView tensor{nullptr, dtype_named(described.at("dataType")), described.at("dim"), described.at("stride")};
      if (described.at("isVirtual").get<bool>()) {
        tensor.strides = packed_strides(tensor.shape);
        tensor.data = virtual_storage_.emplace_back(element_count(tensor.shape) * size_of(tensor.dtype)).data();
      } else {
        require(pointers.contains(std::stoll(name)), "the variant pack lacks tensor " + name);
        tensor.data = static_cast<std::byte*>(pointers.at(std::stoll(name)));
        // A tensor that is passed by value is read on the host.
        if (!described.at("isByValue").get<bool>()) tensor = machine().reach(tensor, described.at("ptrAlignment"));
      }
      tensors_[name] = tensor;
    }
  }

  void run_convolution(const Json& node, const Json& last_node, const PlanArithmetic& arithmetic) {
    const auto operation = node.at("operation").get<std::string>();
    Convolution convolution{
        .axes = axes_of(node),
        .groups = node.value("groupCount", 1),
        .mode = node.at("mode") == "CUDNN_CONVOLUTION" ? Mode::convolution : Mode::cross_correlation,
        .compute_type = dtype_named(node.at("mathPrec"))};
    if (operation.find("BACKWARD_DATA") != std::string::npos) convolution.op = Op::conv_backward_data;
    if (operation.find("BACKWARD_FILTER") != std::string::npos) convolution.op = Op::conv_backward_filter;
    const auto either = [&](const char* key, const char* gradient) {
      return tensor(node, node.contains(key) ? key : gradient);
    };
    convolution.tensors = {{either("X", "dX"), either("W", "dW"), either("Y", "dY")}};
    const TensorView& stored =
        last_node.contains("pointwiseMode") ? tensor(last_node, "Y") : convolution.tensors[output_role(convolution.op)];
    convolution.roughness = roughness_of(arithmetic, convolution, stored.dtype);
    convolve(convolution, scalar_of(node, "alpha"), scalar_of(node, "beta"));
  }

  void run_pointwise(const Json& node, const PlanArithmetic& arithmetic) {
    const auto function = pointwise_function(node, arithmetic);
    const DType precision = dtype_named(node.at("mathPrec"));
    const auto operand = [&](const char* key, const char* factor_key) {
      Values values = read_values(broadcast(tensor(node, key), tensor(node, "Y").shape));
      const double factor = scalar_of(node, factor_key);
      for (Scalar& value : values) value = factor * round_to(precision, value).real();
      return values;
    };
    Values values = operand("X", "alpha1");
    const Values right = node.contains("B") ? operand("B", "alpha2") : Values(values.size());
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = round_to(precision, function(values[i].real(), right[i].real()));
    store_rounded(tensor(node, "Y"), std::move(values));
  }

 private:
  [[nodiscard]] const TensorView& tensor(const Json& node, const char* key) const {
    return tensors_.at(node.at(key).get<std::string>());
  }

  static TensorView broadcast(TensorView tensor, const Dims& shape) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (tensor.shape[axis] == 1) tensor.strides[axis] = 0;
    }
    tensor.shape = shape;
    return tensor;
  }

  std::map<std::string, TensorView> tensors_;
  std::vector<std::vector<std::byte>> virtual_storage_;
};

}  // namespace

void interpret_plan(const std::string& plan_json, const std::map<int64_t, void*>& pointers, PlanArithmetic arithmetic) {
  const Json plan = parse_json(plan_json);
  const Json& graph = plan.at("operationGraph");
  Interpreter interpreter(graph, pointers);
  for (const Json& node : graph.at("nodes")) {
    if (node.contains("pointwiseMode")) {
      interpreter.run_pointwise(node, arithmetic);
    } else {
      interpreter.run_convolution(node, graph.at("nodes").back(), arithmetic);
    }
  }
}

}  // namespace kerncheck::stand_in
