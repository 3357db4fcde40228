#include <nlohmann/json.hpp>

#include "ops/case_json.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

void write_conv(const Conv& conv, Json& object, Json& as_written) {
  object["x_shape"] = conv.x_shape;
  object["w_shape"] = conv.w_shape;
  for (const ConvAxis& axis : conv.axes) {
    object["stride"].push_back(axis.stride);
    object["dilation"].push_back(axis.dilation);
    object["padding"].push_back(Json::array({axis.low, axis.high}));
    object["output_padding"].push_back(axis.output_padding);
  }
  object["groups"] = conv.groups;
  object["mode"] = name_of(conv.mode);
  object["flipkernel"] = conv.mode == Mode::cross_correlation;
  object["alpha"] = scalar_to_json(conv.alpha, conv.alpha.imag() != 0);
  object["beta"] = scalar_to_json(conv.beta, conv.beta.imag() != 0);
  object["bias"] = conv.bias;
  object["activation"] = name_of(conv.activation);
  object["layout"] = name_of(conv.layout);
  if (conv.padding_rule) as_written["padding"] = name_of(*conv.padding_rule);
}

void write_fft(const Fft& fft, Json& object, Json& as_written) {
  object["shape"] = fft.shape;
  object["axes"] = fft.axes;
  object["forward"] = fft.forward;
  object["norm"] = name_of(fft.norm);
  object["in_place"] = fft.in_place;
  if (fft.counted_from_end.none()) return;
  for (const int64_t axis : fft.axes) {
    as_written["axes"].push_back(fft.counted_from_end[axis] ? axis - std::ssize(fft.shape) : axis);
  }
}

}  // namespace

Json case_to_json(const Case& problem) {
  Json object;
  if (!problem.name.empty()) object["name"] = problem.name;
  object["op"] = name_of(problem.op);
  Json as_written = Json::object();
  if (is_conv(problem.op)) {
    write_conv(problem.conv(), object, as_written);
  } else {
    write_fft(problem.fft(), object, as_written);
  }
  for (const Role role : roles_of(problem)) {
    const std::string name(name_of(role));
    if (role != Role::bias) object["dtype"][name] = name_of(dtype_of(problem, role));
    object["strides"][name] = strides_of(problem, role);
    object["offset"][name] = problem.storage[role].offset;
  }
  object["as_written"] = std::move(as_written);
  return object;
}

}  // namespace kerncheck
