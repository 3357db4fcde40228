#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>

#include "backends/lowering/library_kernel.hpp"

// What the primitives of oneDNN 2.x and 3.x have in common.
namespace kerncheck::cpu {

inline const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

/// For f32 and the integers.
inline dnnl::memory::data_type data_type_of(DType dtype) {
  using enum dnnl::memory::data_type;
  if (dtype == DType::i8) return s8;
  if (dtype == DType::u8) return u8;
  return dtype == DType::i32 ? s32 : f32;
}

inline dnnl::memory::dims onednn_dims(const Dims& dims) { return {dims.begin(), dims.end()}; }

inline dnnl::memory::desc describe(const Dims& shape, DType dtype, const Dims& strides) {
  return {onednn_dims(shape), data_type_of(dtype), onednn_dims(strides)};
}

inline dnnl::memory::desc describe(const lowering::View& view) {
  return describe(view.shape, view.dtype, view.strides);
}

/// In whichever layout an implementation likes.
inline dnnl::memory::desc describe_as_any(const Dims& shape, DType dtype) {
  return {onednn_dims(shape), data_type_of(dtype), dnnl::memory::format_tag::any};
}

/// Version 3 folded the operation descriptor into the primitive descriptor. Either way, no implementation gives an
/// empty one.
template <class Primitive, class... Hint, class... Operation>
typename Primitive::primitive_desc find_implementation(const dnnl::primitive_attr& attributes,
                                                       const std::tuple<Operation...>& operation, const Hint&... hint) {
  return std::apply(
      [&](const auto&... arguments) -> typename Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR >= 3
        return {cpu_engine(), arguments..., hint..., attributes, true};
#else
        return {typename Primitive::desc(arguments...), attributes, cpu_engine(), hint..., true};
#endif
      },
      operation);
}

/// In multiply-adds. Its reference kernels take any strides, and a hundred times as long as the next library.
constexpr double most_reference_work = 1e5;

inline bool is_gemm(std::string_view implementation) {
  return implementation.starts_with("gemm") || implementation.find(":gemm") != std::string_view::npos;
}

/// Why oneDNN's first choice is not this backend's, for reasons that all its primitives share. It can still be asked
/// for by name.
inline std::optional<lowering::LibraryRefusal> common_flaw(std::string_view implementation, double multiply_adds,
                                                           const lowering::Epilogue& epilogue) {
  if (implementation.starts_with("ref")) {
    if (multiply_adds <= most_reference_work) return std::nullopt;
    return lowering::LibraryRefusal{"only its reference kernel takes the case"};
  }
  if (std::ranges::count(epilogue.chain, Pointwise::softplus, &Step::fn) == 0) return std::nullopt;
  return lowering::LibraryRefusal{"its softplus is imprecise", lowering::Detour::epilogue};
}

/// The name up to the implementation's own, and what all the implementations of one problem declare.
inline Algorithm common_algorithm(std::string_view library, bool is_int8, const lowering::Epilogue& epilogue) {
  Algorithm algorithm{.name = fmt::format("{}/{}", library, is_int8 ? "int8:" : ""),
                      .accumulator = DType::f32,
                      .deterministic = true,
                      .output_rounding = OutputRounding::once};
  if (epilogue.quantization) algorithm.requantization = Requantization::f32;
  return algorithm;
}

/// What `make` gives for this implementation, and with `every` for each later one.
lowering::LibraryKernels kernels_of(dnnl::primitive_desc& implementation, const Algorithm& common, bool every,
                                    auto make) {
  lowering::LibraryKernels kernels;
  do {
    const std::string name = common.name + implementation.impl_info_str();
    // Two implementations may share a name, and only the first could be pinned.
    if (std::ranges::any_of(kernels, [&](const auto& kernel) { return kernel->algorithm.name == name; })) continue;
    auto kernel = make();
    kernel->algorithm = common;
    kernel->algorithm.name = name;
    kernels.push_back(std::move(kernel));
  } while (every && implementation.next_impl());
  return kernels;
}

/// What `offer` gives, or the error by which oneDNN says that it does not take the problem.
lowering::LibraryOffer offer_or_refusal(auto offer) {
  try {
    return offer();
  } catch (const dnnl::error& error) {
    // Version 2 accepts some problems for which it then fails to make the code.
    if (error.status == dnnl_runtime_error) return lowering::LibraryRefusal{"it cannot generate its kernel"};
    if (error.status != dnnl_invalid_arguments && error.status != dnnl_unimplemented) throw;
    return lowering::LibraryRefusal{error.what()};
  }
}

/// A refusal if the algorithm is not among the kernels, as it may be one that takes the case after a detour.
inline lowering::LibraryOffer only_named(lowering::LibraryOffer offer, std::string_view algorithm) {
  auto* kernels = std::get_if<lowering::LibraryKernels>(&offer);
  if (kernels == nullptr) return offer;
  std::erase_if(*kernels, [&](const auto& kernel) { return kernel->algorithm.name != algorithm; });
  if (kernels->empty()) return lowering::LibraryRefusal{fmt::format("{} does not take the case", algorithm)};
  return offer;
}

}  // namespace kerncheck::cpu
