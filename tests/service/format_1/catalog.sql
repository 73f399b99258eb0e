BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE aliases (
	name VARCHAR NOT NULL, 
	model_id VARCHAR NOT NULL, 
	previous_model_id VARCHAR, 
	PRIMARY KEY (name), 
	FOREIGN KEY(model_id) REFERENCES models (id)
);
INSERT INTO "aliases" VALUES('curve','000664013841122aa36aca54594a',NULL);
INSERT INTO "aliases" VALUES('surface','000664013845d33c39459be91236',NULL);
INSERT INTO "aliases" VALUES('ordinal','0006640138484452ac34545258ff',NULL);
CREATE TABLE datasets (
	id VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	files TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE jobs (
	id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	request TEXT NOT NULL, 
	dataset_id VARCHAR, 
	idempotency_key VARCHAR, 
	fingerprint VARCHAR, 
	status VARCHAR NOT NULL, 
	progress DOUBLE NOT NULL, 
	attempts INTEGER NOT NULL, 
	outcome TEXT, 
	created_at DOUBLE NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	finished_at DOUBLE, 
	PRIMARY KEY (id), 
	FOREIGN KEY(dataset_id) REFERENCES datasets (id), 
	UNIQUE (idempotency_key)
);
CREATE TABLE models (
	id VARCHAR NOT NULL, 
	sha256 VARCHAR NOT NULL, 
	family VARCHAR NOT NULL, 
	method VARCHAR NOT NULL, 
	response VARCHAR NOT NULL, 
	idempotency_key VARCHAR, 
	fingerprint VARCHAR, 
	listing TEXT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (idempotency_key)
);
INSERT INTO "models" VALUES('000664013841122aa36aca54594a','01973c2431570348ae197f9c5e66dd4d973f5bca1c0bac2ad11f4bc964f0e917','gaussian','select','y',NULL,'cee4a0fbcd51084dd9aee8669e837ffe770bbead7a448c4d2c7090dc98ed56cf','{"id":"000664013841122aa36aca54594a","created_at":"2027-01-01T12:24:21.797418Z","tags":["kept"],"provenance":{"data_sha256":"cbb285dc170e1a12350346641e39d112ec6e22baea1076c9c28d9d083391a25f","seed":0,"software_version":"0.1.0","dataset_id":null,"imported_from":null},"formula":"y ~ log(x) + kind + s(z)","method":"select","family":"gaussian","n":120,"metrics":{"mae":0.4797497380852415,"rmse":0.6153293312353394,"rss":45.4356223054236,"r2":0.7337457101463938,"adj_r2":0.7196083142249633,"aic":-0.8545286464530057,"aicc":-0.8437178356421949,"bic":-0.6919249614573864,"gcv":0.4269930829862035,"sigma":0.6341018476123071,"f_statistic":51.90105124198526,"f_p_value":3.1018750013142657e-30,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null}}');
INSERT INTO "models" VALUES('000664013845d33c39459be91236','256aec4df8ef33da38c6d4eb0793a17cc16694c215f6c404b2b69f6445923313','gaussian','select','y',NULL,'f316438250e8d65a34f9e7f4ba7f30571ee119e663875626b45765d6e8a7b6d2','{"id":"000664013845d33c39459be91236","created_at":"2027-01-01T12:24:22.108988Z","tags":["kept"],"provenance":{"data_sha256":"cbb285dc170e1a12350346641e39d112ec6e22baea1076c9c28d9d083391a25f","seed":0,"software_version":"0.1.0","dataset_id":null,"imported_from":null},"formula":"y ~ s(x, z, k=9)","method":"select","family":"gaussian","n":120,"metrics":{"mae":0.39271150258513904,"rmse":0.5191519066278133,"rss":32.342244258635255,"r2":0.8104733501949442,"adj_r2":0.7911697099370217,"aic":-1.1111174952883776,"aicc":-1.0825011430871196,"bic":-0.8323683210101729,"gcv":0.33273913846332565,"sigma":0.5472341588543181,"f_statistic":41.9855187605001,"f_p_value":5.826042784919813e-34,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null}}');
INSERT INTO "models" VALUES('0006640138484452ac34545258ff','9e9fa7c351708583e64a1e5dcdb182fd9302ef0349897980afe995eca15fc958','ordinal','reml','grade',NULL,'74afcf89137e20b4bb88160da487a43e600adbd13fa118b1e887947fc491e58c','{"id":"0006640138484452ac34545258ff","created_at":"2027-01-01T12:24:22.269010Z","tags":["kept"],"provenance":{"data_sha256":"cbb285dc170e1a12350346641e39d112ec6e22baea1076c9c28d9d083391a25f","seed":0,"software_version":"0.1.0","dataset_id":null,"imported_from":null},"formula":"grade ~ x + s(z, k=4)","method":"reml","family":"ordinal","n":120,"metrics":{"mae":null,"rmse":null,"rss":null,"r2":null,"adj_r2":null,"aic":1.0614008812728857,"aicc":1.0711310790453712,"bic":1.2142648788036845,"gcv":1.0653662294369277,"sigma":null,"f_statistic":null,"f_p_value":null,"deviance":114.20668222480568,"null_deviance":263.023596549099,"log_loss":0.4758611759366903,"accuracy":0.8166666666666667,"cv_mae":null,"cv_log_loss":null}}');
CREATE TABLE tags (
	tag VARCHAR NOT NULL, 
	model_id VARCHAR NOT NULL, 
	PRIMARY KEY (tag, model_id), 
	FOREIGN KEY(model_id) REFERENCES models (id) ON DELETE CASCADE
);
INSERT INTO "tags" VALUES('kept','000664013841122aa36aca54594a');
INSERT INTO "tags" VALUES('kept','000664013845d33c39459be91236');
INSERT INTO "tags" VALUES('kept','0006640138484452ac34545258ff');
CREATE INDEX models_by_family ON models (family, id);
CREATE INDEX models_by_method ON models (method, id);
CREATE INDEX models_by_response ON models (response, id);
CREATE INDEX ix_tags_model_id ON tags (model_id);
CREATE INDEX ix_aliases_model_id ON aliases (model_id);
CREATE INDEX ix_jobs_finished_at ON jobs (finished_at);
CREATE INDEX ix_jobs_dataset_id ON jobs (dataset_id);
COMMIT;
