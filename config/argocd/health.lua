-- Argo CD health of an OLM Subscription: subgate's verdict, else OLM's own status.
-- Argo CD opens no string library for custom checks, so this uses none.
local annotations = obj.metadata.annotations or {}
local status = obj.status or {}
local installed = status.installedCSV ~= nil and status.installedCSV ~= ""

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  if condition.status == "True" then
    conditions[condition.type] = condition
  end
end

local function describe(condition)
  return condition.type .. ": " .. (condition.message or condition.reason or "no reason given")
end

local function olmHealth()
  for _, failure in ipairs({"ResolutionFailed", "BundleUnpackFailed", "InstallPlanFailed", "CatalogSourcesUnhealthy"}) do
    -- OLM puts the denial of a held plan on every Subscription of the namespace, and leaves it there long after the release.
    local held = installed and conditions[failure] and conditions[failure].reason == "EnsureInstallPlanFailed" and annotations["subgate.io/verdict"]
    if conditions[failure] and not held then
      return "Degraded", describe(conditions[failure])
    end
  end
  -- An InstallPlan may be deleted once its work is done.
  if conditions.InstallPlanMissing and status.state ~= "AtLatestKnown" then
    return "Degraded", describe(conditions.InstallPlanMissing)
  end
  local pending = conditions.InstallPlanPending
  if pending and installed and pending.reason == "RequiresApproval" then
    return "Healthy", status.installedCSV .. " is installed; an upgrade awaits approval"
  end
  if pending then
    return "Progressing", describe(pending)
  end
  if installed then
    return "Healthy", status.installedCSV .. " is installed"
  end
  return "Progressing", "Waiting for OLM to install the operator"
end

local verdict = annotations["subgate.io/verdict"]
local finding = annotations["subgate.io/message"] or "no message"
if annotations["subgate.io/findings"] then
  finding = finding .. " (" .. annotations["subgate.io/findings"] .. ")"
end

-- The installed version keeps running under a hold, so a sync need not wait for it.
if installed and annotations["subgate.io/held"] and not annotations["subgate.io/down"] then
  return {status = "Healthy", message = status.installedCSV .. " is installed; subgate holds the upgrade to " .. annotations["subgate.io/held"] .. ": " .. finding}
end
if installed and verdict == "waiting" and annotations["subgate.io/findings"] == "UpgradeHeld" then
  return {status = "Healthy", message = status.installedCSV .. " is installed; subgate: " .. finding}
end
if verdict == "broken" then
  return {status = "Degraded", message = "subgate: " .. finding}
end
-- OLM reports a catalog that is merely starting as a failure.
if verdict == "waiting" then
  return {status = "Progressing", message = "subgate: " .. finding}
end

local health, message = olmHealth()
if verdict == "advisory" or verdict == "unverified" then
  message = message .. "; subgate, " .. verdict .. ": " .. finding
end
return {status = health, message = message}
