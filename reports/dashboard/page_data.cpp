#include "reports/dashboard/page_data.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "reports/formats/plain_text.hpp"
#include "reports/formats/verdict.hpp"

namespace kerncheck::dashboard {
namespace {

using formats::visible;

/// The page shows three digits, and five keep the ratio of two figures right to as many.
Json short_figure(formats::Figure figure) {
  if (!figure) return nullptr;
  const bool is_count = *figure == std::floor(*figure);
  return number_to_json(is_count ? *figure : std::strtod(fmt::format("{:.5g}", *figure).c_str(), nullptr));
}

Json fact_pairs(const std::vector<formats::Fact>& facts) {
  Json pairs = Json::array();
  for (const formats::Fact& fact : facts) pairs.push_back(Json::array({fact.label, visible(fact.text)}));
  return pairs;
}

Json page_values(const std::vector<Scalar>& values) {
  Json list = Json::array();
  for (const Scalar value : values) list.push_back(scalar_to_json(value, value.imag() != 0));
  return list;
}

Json page_finding(const formats::FindingDigest& finding) {
  Json object;
  object["kind"] = visible(finding.kind);
  object["op"] = visible(finding.problem.op);
  object["needs"] = visible(finding.needs);
  object["message"] = visible(finding.message);
  object["known"] = finding.is_known;
  object["facts"] = fact_pairs(finding.facts);
  object["replay"] = visible(finding.replay);
  object["shape"] = finding.problem.output_shape;
  object["want"] = page_values(finding.want);
  object["got"] = page_values(finding.got);
  return object;
}

Json page_report(const formats::Digest& digest, const std::string& file) {
  const formats::ReportVerdict verdict = verdict_of(digest);
  const formats::RunDigest& run = digest.run;
  Json object;
  object["file"] = visible(file);
  object["kind"] = name_of(digest.kind);
  object["compares_accuracy"] = digest.compares_accuracy;
  object["backend"] = visible(run.backend);
  object["device"] = visible(run.device);
  object["label"] = visible(run.label);
  object["commit"] = visible(run.git_commit);
  object["started"] = visible(run.started);
  object["seed"] = visible(run.seed);
  object["scope"] = visible(run.scope);
  object["facts"] = fact_pairs(run.facts);
  object["standing"] = name_of(verdict.standing);
  object["counts"] = verdict.counts;
  object["judged"] = digest.total.passed + digest.total.failed + digest.total.known;
  object["threshold"] = short_figure(digest.threshold);
  object["caveats"] = object["findings"] = Json::array();
  for (const std::string& caveat : caveats_of(digest)) object["caveats"].push_back(visible(caveat));
  for (const formats::FindingDigest& finding : digest.findings) object["findings"].push_back(page_finding(finding));
  return object;
}

template <class Row>
formats::Record page_record(const Row& row) {
  formats::Record record = formats::record_of(row);
  if constexpr (requires { row.entry; }) {
    record.push_back({"title", row.entry.problem.title});
    record.push_back({"contender", row.entry.contender});
  }
  return record;
}

}  // namespace

Json PageData::packed(const formats::Record& record, Table& table) {
  Json texts = Json::object();
  Json row = Json::array({0});
  table.figure_columns.clear();
  for (const auto& [column, value] : record) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      texts[std::string(column)] = visible(*text);
    } else if (const auto* flag = std::get_if<bool>(&value)) {
      texts[std::string(column)] = *flag;
    } else {
      table.figure_columns.push_back(column);
      row.push_back(short_figure(std::get<formats::Figure>(value)));
    }
  }
  row[0] = table.text_numbers.try_emplace(to_text(texts), table.text_numbers.size()).first->second;
  return row;
}

void PageData::add(const formats::Digest& digest, const std::string& file) {
  Json report = page_report(digest, file);
  const auto add_table = [&](const char* name, const auto& rows) {
    Json& list = report["packed"][name] = Json::array();
    for (const auto& row : rows) list.push_back(packed(page_record(row), tables_[name]));
  };
  add_table("errors", digest.errors);
  add_table("cases", digest.cases);
  add_table("timings", digest.timings);
  add_table("comparisons", digest.comparisons);
  add_table("changes", digest.changes);
  reports_.push_back(to_text(report));
}

std::string PageData::inserted_into(std::string page, const std::string& title) const {
  std::vector<std::string> tables;
  for (const auto& [name, table] : tables_) {
    std::vector<std::string_view> texts(table.text_numbers.size());
    for (const auto& [text, number] : table.text_numbers) texts[number] = text;
    tables.push_back(fmt::format(R"("{}":{{"figures":{},"texts":[{}]}})", name, to_text(table.figure_columns),
                                 fmt::join(texts, ",")));
  }
  const std::string json = fmt::format(R"({{"title":{},"tables":{{{}}},"reports":[{}]}})", to_text(visible(title)),
                                       fmt::join(tables, ","), fmt::join(reports_, ",\n"));
  // Without `<`, nothing can end the script element or open a comment in it.
  std::string safe;
  for (const char& letter : json) safe += letter == '<' ? "\\u003c" : std::string_view(&letter, 1);
  constexpr std::string_view marker = "/*{data}*/";
  const size_t place = page.find(marker);
  if (place == std::string::npos)
    throw InputError("the installed dashboard.html is damaged: it has no place for the data");
  return page.replace(place, marker.size(), safe);
}

}  // namespace kerncheck::dashboard
