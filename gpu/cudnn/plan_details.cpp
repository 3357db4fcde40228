#include "gpu/cudnn/plan_details.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/json.hpp"
#include "gpu/cudnn/runtime.hpp"

namespace kerncheck::gpu::cudnn {
namespace {

// In the order of cuDNN's enums.
constexpr auto numerical_note_names =
    name_list("TENSOR_CORE", "DOWN_CONVERT_INPUTS", "REDUCED_PRECISION_REDUCTION", "FFT", "NONDETERMINISTIC",
              "WINOGRAD", "WINOGRAD_TILE_4x4", "WINOGRAD_TILE_6x6", "WINOGRAD_TILE_13x13", "STRICT_NAN_PROP");
constexpr auto behavior_note_names =
    name_list("RUNTIME_COMPILATION", "REQUIRES_FILTER_INT8x32_REORDER", "REQUIRES_BIAS_INT8x32_REORDER",
              "SUPPORTS_CUDA_GRAPH_NATIVE_API", "CUBLASLT_DEPENDENCY");

/// A note of a later cuDNN stays a number.
template <class Note>
Json note_list(const std::vector<Note>& notes, std::span<const std::string_view> names) {
  Json list = Json::array();
  for (const size_t note : notes) list.push_back(note < names.size() ? Json(names[note]) : Json(note));
  return list;
}

/// An engine that compiles puts its whole kernel into the plan.
void drop_binaries(Json& value) {
  constexpr size_t longest_kept = 512;
  const size_t length = value.is_string() ? value.get_ref<const std::string&>().size() : value.size();
  if (length > longest_kept) {
    value = "left out";
  } else if (value.is_structured()) {
    for (Json& part : value) drop_binaries(part);
  }
}

Json account_of(const Descriptor& plan) {
  try {
    const std::vector<char> text = plan.values<char>(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION);
    Json account = Json::parse(text.begin(), std::ranges::find(text, '\0'));
    drop_binaries(account);
    return account;
  } catch (const std::exception& error) {
    // A plan that cannot be written down may still run.
    return error.what();
  }
}

}  // namespace

std::string plan_details(const Engine& engine, const Descriptor* plan) {
  Json details{{"engine", engine.index},
               {"numerical_notes", note_list(engine.numerical_notes, numerical_note_names)},
               {"behavior_notes", note_list(engine.behavior_notes, behavior_note_names)}};
  if (plan != nullptr) details["cudnn"] = account_of(*plan);
  return to_text(details);
}

}  // namespace kerncheck::gpu::cudnn
