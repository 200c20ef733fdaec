-- A run on a forge is a workflow like any other. Format 1 kept its operation under `forge.errand`.
UPDATE runs SET spec = json_remove(json_set(spec, '$.workflow', CASE
    WHEN spec -> '$.forge.errand.new_issue' NOT NULL THEN spec -> '$.forge.errand'
    WHEN spec -> '$.forge.errand.stages' NOT NULL THEN json_object('issue', spec -> '$.forge.errand.stages')
    WHEN spec -> '$.forge.errand.publish' NOT NULL THEN json_object('pull_request', spec -> '$.forge.errand.publish')
    ELSE json_object('pull_review', json_array(spec -> '$.workflow.review', spec -> '$.forge.errand.review'))
END), '$.forge.errand')
WHERE spec -> '$.forge.errand' NOT NULL;

CREATE INDEX runs_by_root ON runs (root);

CREATE TABLE acceptances (
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    content TEXT NOT NULL,  -- JSON
    PRIMARY KEY (project, name)
) STRICT;

-- Turns' inputs are worded otherwise now, so an unfinished run would pay for them again. Its turns
-- are known by the commit that they started from instead.
ALTER TABLE turns ADD COLUMN start_before_upgrade TEXT;
UPDATE turns SET start_before_upgrade = request ->> '$.start.commit'
WHERE run IN (SELECT id FROM runs WHERE outcome IN ('"running"', '"paused"', '"waiting"'));
