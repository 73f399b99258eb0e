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
INSERT INTO "aliases" VALUES('moved','00066412cf3e35c1edeec94a05c0','00066412cf0fa0914a2c41b93b3a');
CREATE TABLE datasets (
	id VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	files TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "datasets" VALUES('00066412cf0be9e7b7a843d675d4','{"id":"00066412cf0be9e7b7a843d675d4","created_at":"2027-01-02T09:23:26.117351Z","rows":40,"columns":["price","area","town","sold","mixed"],"size":3230,"sha256":"6ae365ab81129db53d5cdea26f73bd8a3cee8bc223e63225e6d1760b7ef5fd92","source":null}','[{"prefix":null,"path":"datasets/00066412cf0be9e7b7a843d675d4.parquet","size":3230,"e_tag":null,"row_groups":[40]}]');
INSERT INTO "datasets" VALUES('00066412cf0f266018ce0e318692','{"id":"00066412cf0f266018ce0e318692","created_at":"2027-01-02T09:23:26.329440Z","rows":6,"columns":["y","x","on"],"size":1414,"sha256":"743ff2e3899c64b1b3d11aede5deca15e34bf3913bbe052277f4412194bfee17","source":null}','[{"prefix":null,"path":"datasets/00066412cf0f266018ce0e318692.parquet","size":1414,"e_tag":null,"row_groups":[6]}]');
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
INSERT INTO "jobs" VALUES('00066412cf0fcb113d0d0bc65ebb','fit','',NULL,'kept','59a226c9c4ed0e1a393ccd41c77fa8f2bdbe19d9d8d978c4baac6fe30195c5c8','succeeded',1.0,1,'{"model_id":"00066412cf3e35c1edeec94a05c0"}',1798881806.0,1798881809.0,1798881809.0);
INSERT INTO "jobs" VALUES('00066412cf0feed37fe290396da5','compare','',NULL,NULL,NULL,'succeeded',1.0,1,'{"result":{"metric":"mae","best":"default","folds":2,"n":40,"n_skipped":0,"results":[{"name":"default","mae":1549.3151160664738,"fold_mae":[1513.6421686733017,1584.988063459646],"log_loss":null,"fold_log_loss":null,"difference":0.0,"difference_std_error":0.0}]}}',1798881806.0,1798881809.0,1798881809.0);
INSERT INTO "jobs" VALUES('00066412cf10088fa335c1aed6a5','fit','',NULL,NULL,'1d2a9b6739518d6b0a1b392f682fe2750d25e2acabbffe22975c3dfdfe2a98ff','failed',0.0,1,'{"error":{"title":"Unprocessable Content","status":422,"code":"invalid_cell","detail":"Column ''z'', row 0: ''Ada Byron'' is not a number. Correct the cell or, if the column holds categories, write it as C(...).","request_id":"00066412cf10088fa335c1aed6a5"}}',1798881806.0,1798881810.0,1798881810.0);
INSERT INTO "jobs" VALUES('00066412cf72bf669333db209875','fit','',NULL,NULL,'55791a99c84e5f063449c7bef5f2f84f9bb6be4b3d8b33d38d6bdd6cca8dabab','cancelled',0.0,0,NULL,1798881812.0,1798881812.0,1798881812.0);
INSERT INTO "jobs" VALUES('00066412cf76f975030678b9aed6','fit','{"content_type":"application/json","query":""}','00066412cf0be9e7b7a843d675d4',NULL,'f2718962853abf743fbad8d410fcd70eb9c8285868246ca8cd72cb6282014855','running',0.0,1,NULL,1798881813.0,1798881814.0,NULL);
INSERT INTO "jobs" VALUES('00066412cf7717ba324e3fbd8ca5','fit','{"content_type":"multipart/form-data; boundary=6fb823b3c5f8deddf494ebe281749e32","query":""}',NULL,NULL,'2fb35ea1c9b93012345eb9ec55daffa886ccbc0fb76aa460c03343b98f21b245','queued',0.0,0,NULL,1798881813.0,1798881813.0,NULL);
INSERT INTO "jobs" VALUES('00066412cf77283f213f4be685ff','fit','{"content_type":"text/csv","query":"formula=price+~+area+%2B+town+%2B+sold&alias=body"}',NULL,NULL,'2a6d11df6d1a0b899ccd1b51eb8a4f2ecd6227a54c146cfaf4fe255e3b668f5b','queued',0.0,0,NULL,1798881813.0,1798881813.0,NULL);
INSERT INTO "jobs" VALUES('00066412cf774004a457466e8f93','compare','{"content_type":"application/json","query":""}','00066412cf0be9e7b7a843d675d4',NULL,NULL,'queued',0.0,0,NULL,1798881813.0,1798881813.0,NULL);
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
INSERT INTO "models" VALUES('00066412cf0fa0914a2c41b93b3a','bbb02702a94bb870641424fb680ed987f1496fcc759567cd28616e63a72fecc6','gaussian','select','y',NULL,'32b3868ffac799e78ff065eb8b1c85777551a79ee9c5daa12364ccb74167794f','{"id":"00066412cf0fa0914a2c41b93b3a","created_at":"2027-01-02T09:23:26.360721Z","tags":[],"provenance":{"data_sha256":"743ff2e3899c64b1b3d11aede5deca15e34bf3913bbe052277f4412194bfee17","seed":0,"software_version":"0.1.0","dataset_id":"00066412cf0f266018ce0e318692","imported_from":null},"formula":"y ~ x + on","method":"select","family":"gaussian","n":5,"metrics":{"mae":0.26666666666666644,"rmse":0.28867513459481275,"rss":0.4166666666666663,"r2":0.9831309041835358,"adj_r2":0.9662618083670715,"aic":-1.2849066497880013,"aicc":null,"bic":-1.519243902327541,"gcv":0.5208333333333328,"sigma":0.45643546458763823,"f_statistic":58.280000000000044,"f_p_value":0.016869095816464227,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null}}');
INSERT INTO "models" VALUES('00066412cf3e35c1edeec94a05c0','9925b0162fe3648f1328345a8a7a3cc11f30836fd82059d9099bfeb318765934','gaussian','select','price','kept','59a226c9c4ed0e1a393ccd41c77fa8f2bdbe19d9d8d978c4baac6fe30195c5c8','{"id":"00066412cf3e35c1edeec94a05c0","created_at":"2027-01-02T09:23:29.413569Z","tags":[],"provenance":{"data_sha256":"6ae365ab81129db53d5cdea26f73bd8a3cee8bc223e63225e6d1760b7ef5fd92","seed":0,"software_version":"0.1.0","dataset_id":"00066412cf0be9e7b7a843d675d4","imported_from":null},"formula":"price ~ area + town + sold","method":"select","family":"gaussian","n":40,"metrics":{"mae":1251.26833739671,"rmse":1462.7283835269438,"rss":85582972.95901385,"r2":0.03146165716140248,"adj_r2":-0.07922843916300848,"aic":14.826117453181803,"aicc":14.889753816818168,"bic":15.037227384946044,"gcv":2794546.0558045334,"sigma":1563.722417447856,"f_statistic":0.28423190697381345,"f_p_value":0.8862132111549952,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null}}');
CREATE TABLE tags (
	tag VARCHAR NOT NULL, 
	model_id VARCHAR NOT NULL, 
	PRIMARY KEY (tag, model_id), 
	FOREIGN KEY(model_id) REFERENCES models (id) ON DELETE CASCADE
);
CREATE INDEX models_by_family ON models (family, id);
CREATE INDEX models_by_method ON models (method, id);
CREATE INDEX models_by_response ON models (response, id);
CREATE INDEX ix_tags_model_id ON tags (model_id);
CREATE INDEX ix_aliases_model_id ON aliases (model_id);
CREATE INDEX ix_jobs_finished_at ON jobs (finished_at);
CREATE INDEX ix_jobs_dataset_id ON jobs (dataset_id);
COMMIT;
