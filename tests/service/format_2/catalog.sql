BEGIN TRANSACTION;
CREATE TABLE aliases (
	name VARCHAR NOT NULL, 
	model_id VARCHAR NOT NULL, 
	previous_model_id VARCHAR, 
	PRIMARY KEY (name), 
	FOREIGN KEY(model_id) REFERENCES models (id)
);
INSERT INTO "aliases" VALUES('curve','000664145b8ada10e021fe39d94d',NULL);
INSERT INTO "aliases" VALUES('serial','000664145b93d0df689adb1efb94',NULL);
INSERT INTO "aliases" VALUES('shapes','000664145b9607d1db35f0dc4c49',NULL);
INSERT INTO "aliases" VALUES('interaction','000664145b9c6d8c2a870a6589b1',NULL);
INSERT INTO "aliases" VALUES('negbin','000664145b9e52dae6c4c67f328d',NULL);
INSERT INTO "aliases" VALUES('tweedie','000664145ba85fbdb5618b2193ff',NULL);
INSERT INTO "aliases" VALUES('student','000664145bafd1d89e6e5a3ff7a2',NULL);
INSERT INTO "aliases" VALUES('quantiles','000664145bb2445c9f219e2d4182',NULL);
INSERT INTO "aliases" VALUES('absorbed','000664145bb3c9b4171e77ef3692',NULL);
INSERT INTO "aliases" VALUES('random','000664145bb5d274d635deb52fe3',NULL);
INSERT INTO "aliases" VALUES('instrumented','000664145bb7644744cb58f69f92',NULL);
CREATE TABLE datasets (
	id VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	files TEXT NOT NULL, idempotency_key VARCHAR, fingerprint VARCHAR, 
	PRIMARY KEY (id)
);
INSERT INTO "datasets" VALUES('000664145bc1c8b9c0cc8b0cf082','{"id":"000664145bc1c8b9c0cc8b0cf082","created_at":"2027-01-02T11:14:21.813945Z","rows":20,"columns":["y","x"],"size":998,"sha256":"1544943026b6fb7b2a20dbaa0e1ce6c387927120faabc7c5a362704037d950ac","source":null,"read_as":{"format":"CSV","encoding":"utf-8","separator":",","sheet":null,"decimal":".","date_order":null,"left_out":[]}}','[{"prefix":null,"path":"datasets/000664145bc1c8b9c0cc8b0cf082.parquet","size":998,"e_tag":null,"row_groups":[20]}]',NULL,NULL);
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
INSERT INTO "jobs" VALUES('000664145bc366d125b51c01b6b6','fit','',NULL,NULL,'830192d0ee57ef31fdd2107f12ecd83fe6c286eff097255c7d64e0308f60910c','succeeded',1.0,1,'{"model_id":"000664145c2bb8f46c7bd6083257"}',1798888461.0,1798888468.0,1798888468.0);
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
INSERT INTO "models" VALUES('000664145b8ada10e021fe39d94d','c6d96e18e54d2ac3f60e3407cee844d58094f29fba10f939006bb9fd4edbdd85','gaussian','reml','spread',NULL,'76edf919f1233f8e37006907138929b0fcbabdec5cdd88bf55e8383b49e89193','{"id":"000664145b8ada10e021fe39d94d","created_at":"2027-01-02T11:14:18.213904Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"spread ~ x + kind + s(z)","method":"reml","family":"gaussian","n":300,"metrics":{"mae":0.6328404837762378,"rmse":0.8715136737112437,"rss":227.86082503970042,"r2":0.503374714106782,"adj_r2":0.48873619043628647,"aic":-0.2113075906561575,"aicc":-0.20848561349613845,"bic":-0.09326830630901187,"gcv":0.8103655888112803,"sigma":0.8857422283401583,"f_statistic":43.262022168632114,"f_p_value":8.462852010046112e-51,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-384.4244426752569,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145b93d0df689adb1efb94','51f6dc8be0b57d42dfb8b9499f3d5e16b282a1a57627cd567c92b3eb4e6a5b22','gaussian','select','drift',NULL,'55ddb43777c511d2ab9f7e061d0975d1be2fc11d5c78ae0c2faaa6135b08d203','{"id":"000664145b93d0df689adb1efb94","created_at":"2027-01-02T11:14:18.801375Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"drift ~ poly(x, 2) + scale(a) + s(t)","method":"select","family":"gaussian","n":300,"metrics":{"mae":0.9222562009565456,"rmse":1.1480394969662961,"rss":395.39840597838787,"r2":0.2243742450344931,"adj_r2":0.2138572856451303,"aic":0.3094447379902162,"aicc":0.31040036938953364,"bic":0.3711744459011529,"gcv":1.363051097885853,"sigma":1.157727765749684,"f_statistic":3.9102750306872722,"f_p_value":0.0010496451369840926,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-467.09827065993426,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145b9607d1db35f0dc4c49','52e898201bc8e5129b5e7da0b56e0323715287d1db0753432ea7c3c2a750988e','gaussian','reml','y',NULL,'1192007c723b03655700b4671b3138f3343905624be6966e1bb3edba5d048ab8','{"id":"000664145b9607d1db35f0dc4c49","created_at":"2027-01-02T11:14:18.946513Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"y ~ s(z, monotone=\"decreasing\", k=4) + s(x, period=0.5, k=3)","method":"reml","family":"gaussian","n":300,"metrics":{"mae":0.6267663578819952,"rmse":0.7591342414635296,"rss":172.88543896872255,"r2":0.5248151446401028,"adj_r2":0.5153855102717835,"aic":-0.5057003321916561,"aicc":-0.5041219790433691,"bic":-0.42152637568513984,"gcv":0.6033994415041921,"sigma":0.7679103419048173,"f_statistic":22.923911746562325,"f_p_value":2.0192882728957406e-37,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-343.00856466076146,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145b9c6d8c2a870a6589b1','fe952a91b404311ad35299edbee92bc7fb421003771779da0ca84fa5f1a911d2','gaussian','reml','y',NULL,'07b8cdc5486f74038278175bd88bc4b10e0e9556ac26818891619c54199e90f8','{"id":"000664145b9c6d8c2a870a6589b1","created_at":"2027-01-02T11:14:19.365772Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"y ~ s(z) + s(u) + s(z, u)","method":"reml","family":"gaussian","n":300,"metrics":{"mae":0.6238848676089873,"rmse":0.7625295356055685,"rss":174.4353878012532,"r2":0.520555027557978,"adj_r2":0.5112095815626536,"aic":-0.4974497969936279,"aicc":-0.49591029126243175,"bic":-0.4145253017742796,"gcv":0.6083889303037578,"sigma":0.7712117911892369,"f_statistic":14.118606585594483,"f_p_value":1.6705393761688514e-33,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-344.3473491522992,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145b9e52dae6c4c67f328d','420017730ab89080053fa1098b2bde097f956fb84ffb6404bd6f6dc76e3b0394','negbin','select','count',NULL,'5780c112203111fa4010ec60a4120220c1d11be1248df0d8244789d5cf33c765','{"id":"000664145b9e52dae6c4c67f328d","created_at":"2027-01-02T11:14:19.490010Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"count ~ x + I(a>0)","method":"select","family":"negbin","n":300,"metrics":{"mae":1.2098583593015466,"rmse":1.6460608812050632,"rss":812.8549273900768,"r2":0.07580761612443354,"adj_r2":null,"aic":3.220571903746899,"aicc":3.221023881148029,"bic":3.257609728493461,"gcv":1.0902996550751796,"sigma":null,"f_statistic":null,"f_p_value":null,"deviance":320.58080758175504,"null_deviance":344.0159971954959,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-480.08578556203486,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145ba85fbdb5618b2193ff','f04515259b5203eb707ca863967bdbf048be18ccd86ec15e89836ab252142d1a','tweedie','select','count',NULL,'541cc7e41bac78833e20044fe02743e5206adf596d781bcb6928e56ae3ce8e23','{"id":"000664145ba85fbdb5618b2193ff","created_at":"2027-01-02T11:14:20.148669Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"count ~ x","method":"select","family":"tweedie","n":300,"metrics":{"mae":1.2133676934010955,"rmse":1.6496839779227503,"rss":816.4371681045088,"r2":0.07173471273918008,"adj_r2":null,"aic":3.3042962681238315,"aicc":3.3045665383941016,"bic":3.3289881512882062,"gcv":1.8639713752923213,"sigma":null,"f_statistic":null,"f_p_value":null,"deviance":551.7603800381976,"null_deviance":589.3880759359224,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-493.64444021857474,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145bafd1d89e6e5a3ff7a2','55529c87013abc861ddb79870663cceafdfa7e70f2f9be507c177049fc4fd27e','student','select','y',NULL,'867ce4ff13c44873e6cd43e67f9c0bbe3718467f8fe22b3c45960a163f95480e','{"id":"000664145bafd1d89e6e5a3ff7a2","created_at":"2027-01-02T11:14:20.636632Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"y ~ x","method":"select","family":"student","n":300,"metrics":{"mae":0.7792995596743473,"rmse":0.9087056708402216,"rss":247.7237988651531,"r2":0.31911791857590577,"adj_r2":null,"aic":2.6602408774074693,"aicc":2.6605111476777394,"bic":2.684932760571844,"gcv":0.8385243977819875,"sigma":null,"f_statistic":null,"f_p_value":null,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-397.0361316111204,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145bb2445c9f219e2d4182','28ebce4792e0caa63e432b3d51ccea9896e2613d1f1f204c40762d5f55821391','quantile','select','y',NULL,'71ccf4c9221cea885ad68d828df3eac5a19b5ed1f2a977b8ee9547263710c240','{"id":"000664145bb2445c9f219e2d4182","created_at":"2027-01-02T11:14:20.797020Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"y ~ x + z","method":"select","family":"quantile","n":300,"metrics":{"mae":0.486652875765198,"rmse":null,"rss":null,"r2":null,"adj_r2":null,"aic":1.9658859794835917,"aicc":1.9663379568847217,"bic":2.0029238042301536,"gcv":0.49653390038281603,"sigma":null,"f_statistic":null,"f_p_value":null,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-291.88289692253875,"pinball_loss":0.243326437882599,"share_below":0.5033333333333333,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145bb3c9b4171e77ef3692','8c08501660c0f9f6b3e601f77d9d93210f94a9756081a0d6075fd5de4909b16c','gaussian','select','y',NULL,'f27f454baf475f4f13427c0c87272b2b2043be8b346b785374b6a93bd0775f8a','{"id":"000664145bb3c9b4171e77ef3692","created_at":"2027-01-02T11:14:20.896692Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"y ~ x + z | firm + kind","method":"select","family":"gaussian","n":300,"metrics":{"mae":0.4384585889038962,"rmse":0.5563115912378084,"rss":92.8447759636627,"r2":0.7448111784289898,"adj_r2":0.7019474310557341,"aic":-0.8795201182877853,"aicc":-0.825189409626368,"bic":-0.33629868867154256,"gcv":0.42500965559537984,"sigma":0.6022249630396082,"f_statistic":239.26306131768882,"f_p_value":4.898899629572729e-22,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-249.753542218234,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145bb5d274d635deb52fe3','104e623713f9b38a37c546df3b0b120458fceb0987654b3fa5fb8ff00208d03a','gaussian','select','y',NULL,'620978a13b2dece9d14ea3120be13168bce2ca8fd7a7200b6270869ec40c7aa2','{"id":"000664145bb5d274d635deb52fe3","created_at":"2027-01-02T11:14:21.030004Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"y ~ x + re(firm)","method":"select","family":"gaussian","n":300,"metrics":{"mae":0.7662671830644007,"rmse":0.8945607788051586,"rss":240.0716960929476,"r2":0.34015013141406947,"adj_r2":0.328071955819482,"aic":-0.18034723085894597,"aicc":-0.17893537307496,"bic":-0.10164623976082524,"gcv":0.8353627486646801,"sigma":0.9042191546289697,"f_statistic":null,"f_p_value":null,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-392.2548306305576,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145bb7644744cb58f69f92','deca4f7ad1839be03260ede65569d15210db0475ed64c349d167f25bafa5210b','gaussian','select','y',NULL,'5c58d6d1bbfbd9c58b4999bb539664d3d047f5f1d291e9de833eeed43aa336f6','{"id":"000664145bb7644744cb58f69f92","created_at":"2027-01-02T11:14:21.132871Z","tags":["kept"],"provenance":{"data_sha256":"f2a1083c89b447ab54c4c0541b08cf91dc1a629004d30cdb14fbf4200e2ce318","seed":0,"software_version":"0.2.0","dataset_id":null,"imported_from":null},"formula":"y ~ z | x ~ instrument","method":"select","family":"gaussian","n":300,"metrics":{"mae":0.4898486773359821,"rmse":0.6161884293692714,"rss":113.90645414657087,"r2":0.6869220319474718,"adj_r2":0.684813762802337,"aic":-0.9484049407815055,"aicc":-0.9479529633803756,"bic":-0.9113671160349435,"gcv":0.38739738852011996,"sigma":0.6192926728412979,"f_statistic":null,"f_p_value":null,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-280.420818844176,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
INSERT INTO "models" VALUES('000664145c2bb8f46c7bd6083257','d7a0e455dc35a0f01a0ff37a1d9604e65cbcd1630c34b8715ed248bcb36501d4','gaussian','select','y',NULL,'830192d0ee57ef31fdd2107f12ecd83fe6c286eff097255c7d64e0308f60910c','{"id":"000664145c2bb8f46c7bd6083257","created_at":"2027-01-02T11:14:28.756724Z","tags":[],"provenance":{"data_sha256":"1544943026b6fb7b2a20dbaa0e1ce6c387927120faabc7c5a362704037d950ac","seed":0,"software_version":"0.2.0","dataset_id":"000664145bc1c8b9c0cc8b0cf082","imported_from":null},"formula":"y ~ x","method":"select","family":"gaussian","n":20,"metrics":{"mae":1.1879699248120303,"rmse":1.3710212427677044,"rss":37.59398496240601,"r2":0.06015037593984973,"adj_r2":0.00793650793650802,"aic":0.8311117896404925,"aicc":0.9061117896404924,"bic":0.9306850169958916,"gcv":2.3206163557040744,"sigma":1.4451832825401998,"f_statistic":1.1284104147032354,"f_p_value":0.3021596192298479,"deviance":null,"null_deviance":null,"log_loss":null,"accuracy":null,"cv_mae":null,"cv_log_loss":null,"log_likelihood":-34.68988856049838,"pinball_loss":null,"share_below":null,"cv_deviance":null,"cv_pinball_loss":null}}');
CREATE TABLE plm_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT plm_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "plm_schema_version" VALUES('0002');
CREATE TABLE tags (
	tag VARCHAR NOT NULL, 
	model_id VARCHAR NOT NULL, 
	PRIMARY KEY (tag, model_id), 
	FOREIGN KEY(model_id) REFERENCES models (id) ON DELETE CASCADE
);
INSERT INTO "tags" VALUES('kept','000664145b8ada10e021fe39d94d');
INSERT INTO "tags" VALUES('kept','000664145b93d0df689adb1efb94');
INSERT INTO "tags" VALUES('kept','000664145b9607d1db35f0dc4c49');
INSERT INTO "tags" VALUES('kept','000664145b9c6d8c2a870a6589b1');
INSERT INTO "tags" VALUES('kept','000664145b9e52dae6c4c67f328d');
INSERT INTO "tags" VALUES('kept','000664145ba85fbdb5618b2193ff');
INSERT INTO "tags" VALUES('kept','000664145bafd1d89e6e5a3ff7a2');
INSERT INTO "tags" VALUES('kept','000664145bb2445c9f219e2d4182');
INSERT INTO "tags" VALUES('kept','000664145bb3c9b4171e77ef3692');
INSERT INTO "tags" VALUES('kept','000664145bb5d274d635deb52fe3');
INSERT INTO "tags" VALUES('kept','000664145bb7644744cb58f69f92');
CREATE INDEX models_by_family ON models (family, id);
CREATE INDEX models_by_method ON models (method, id);
CREATE INDEX models_by_response ON models (response, id);
CREATE INDEX ix_tags_model_id ON tags (model_id);
CREATE INDEX ix_aliases_model_id ON aliases (model_id);
CREATE INDEX ix_jobs_dataset_id ON jobs (dataset_id);
CREATE INDEX ix_jobs_finished_at ON jobs (finished_at);
CREATE UNIQUE INDEX ix_datasets_idempotency_key ON datasets (idempotency_key);
COMMIT;
