#include "reports/claim_json.hpp"

#include <nlohmann/json.hpp>

#include "core/spellings.hpp"
#include "reports/claim_text.hpp"

namespace kerncheck {
namespace {

constexpr std::array scope_keys{std::pair("at_own_cases", &Claim::at_own_cases),
                                std::pair("beyond_own_cases", &Claim::beyond_own_cases)};

}  // namespace

Json claim_to_json(const Claim& claim, const Environment& run) {
  Json object{{"request", name_of(claim.request)},
              {"named", claim.named},
              {"ops", Json::array()},
              {"dtypes", claim.dtypes},
              {"layouts", claim.layouts},
              {"strides", claim.strides},
              {"largest", claim.largest},
              {"hazards", claim.hazards},
              {"declarations", claim.declarations},
              {"left_out", Json::object()},
              {"stalls", claim.stalls}};
  for (const Op op : claim.ops) object["ops"].push_back(name_of(op));
  for (const auto& [omission, count] : claim.left_out) object["left_out"][std::string(name_of(omission))] = count;
  if (!claim.slow_extremes.empty()) object["slow_extremes"] = claim.slow_extremes;
  for (const auto& [op, reach] : claim.reach) {
    Json& entry = object["reach"][std::string(name_of(op))];
    entry = {{"regions", reach.regions}, {"entered", reach.entered}, {"holes", reach.holes}};
    if (run.shard_count > 1)
      entry.update({{"real_classes", reach.real_classes}, {"judged_classes", reach.judged_classes}});
  }
  for (const auto& [key, scope] : scope_keys) {
    if (const std::optional<ScopeCounts>& counts = claim.*scope)
      object[key] = {{"passed", counts->passed}, {"failed", counts->failed}, {"not_judged", counts->not_judged}};
  }
  if (!claim.corpus.empty())
    object["corpus"] = {{"folder", claim.corpus}, {"cases", claim.corpus_cases}, {"replayed", claim.corpus_replayed}};
  for (const Fact& fact : claim_facts(claim, run)) object["text"][fact.label] = fact.text;
  return object;
}

std::optional<Claim> read_claim(const JsonNode& object) {
  if (!object.is_present()) return std::nullopt;
  const auto names = [&](const char* key) {
    const std::vector<std::string> texts = object[key].texts();
    return std::set<std::string>(texts.begin(), texts.end());
  };
  Claim claim{.request = object.required("request").name<Request>(),
              .named = object["named"].counts(),
              .dtypes = names("dtypes"),
              .layouts = names("layouts"),
              .strides = names("strides"),
              .largest = object["largest"].counts(),
              .hazards = names("hazards"),
              .declarations = names("declarations"),
              .slow_extremes = names("slow_extremes"),
              .stalls = object["stalls"].count(),
              .corpus = object["corpus"]["folder"].text(),
              .corpus_cases = object["corpus"]["cases"].count(),
              .corpus_replayed = object["corpus"]["replayed"].count()};
  for (const JsonNode& op : object["ops"].items()) claim.ops.insert(op.name<Op>());
  for (const auto& [name, count] : object["left_out"].counts())
    claim.left_out[parse_name<Omission>("key of claim.left_out", name)] = count;
  for (const auto& [op, entry] : object["reach"].members()) {
    claim.reach[parse_name<Op>("key of claim.reach", op)] = {entry["regions"].count(), entry["entered"].count(),
                                                             entry["holes"].texts(), entry["real_classes"].texts(),
                                                             entry["judged_classes"].texts()};
  }
  for (const auto& [key, scope] : scope_keys) {
    if (const JsonNode counts = object[key]; counts.is_present())
      claim.*scope = {counts["passed"].count(), counts["failed"].count(), counts["not_judged"].count()};
  }
  return claim;
}

}  // namespace kerncheck
