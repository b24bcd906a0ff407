"""Months and weekdays from CLDR 49, © Unicode, Inc., under the Unicode License v3.

Written by `python -m eval.date_names`.
"""

NAMES = {
    "en": {
        "short month": "jan,jan.;feb,feb.;mar,mar.;apr,apr.;;jun,jun.;jul,jul.;aug,aug.;sep,sep.;oct,oct.;nov,nov"
        ".;dec,dec.",
        "month": "january;february;march;april;may;june;july;august;september;october;november;december",
        "weekday": "monday;tuesday;wednesday;thursday;friday;saturday;sunday",
    },
    "de": {
        "short month": "jan,jan.;feb,feb.;mär,mär.;apr,apr.;;jun,jun.;jul,jul.;aug,aug.;sept,sept.,sep,sep.;okt,o"
        "kt.;nov,nov.;dez,dez.",
        "month": "januar;februar;märz;april;mai;juni;juli;august;september;oktober;november;dezember",
        "weekday": "montag;dienstag;mittwoch;donnerstag;freitag;samstag;sonntag",
    },
    "fr": {
        "short month": "janv,janv.;févr,févr.;;avr,avr.;;;juil,juil.;;sept,sept.;oct,oct.;nov,nov.;déc,déc.",
        "month": "janvier;février;mars;avril;mai;juin;juillet;août;septembre;octobre;novembre;décembre",
        "weekday": "lundi;mardi;mercredi;jeudi;vendredi;samedi;dimanche",
    },
    "es": {
        "short month": "ene,ene.;feb,feb.;mar,mar.;abr,abr.;may,may.;jun,jun.;jul,jul.;ago,ago.;sept,sept.;oct,oc"
        "t.;nov,nov.;dic,dic.",
        "month": "enero;febrero;marzo;abril;mayo;junio;julio;agosto;septiembre;octubre;noviembre;diciembre",
        "weekday": "lunes;martes;miércoles;jueves;viernes;sábado;domingo",
    },
    "pt": {
        "short month": "jan,jan.;fev,fev.;mar,mar.;abr,abr.;mai,mai.;jun,jun.;jul,jul.;ago,ago.;set,set.;out,out."
        ";nov,nov.;dez,dez.",
        "month": "janeiro;fevereiro;março;abril;maio;junho;julho;agosto;setembro;outubro;novembro;dezembro",
        "weekday": "segunda-feira;terça-feira;quarta-feira;quinta-feira;sexta-feira;sábado;domingo",
    },
    "ru": {
        "short month": "янв,янв.;февр,февр.;мар,мар.;апр,апр.;;июн,июн.;июл,июл.;авг,авг.;сент,сент.;окт,окт.;ноя"
        "б,нояб.;дек,дек.",
        "month": "января,январь;февраля,февраль;марта,март;апреля,апрель;мая,май;июня,июнь;июля,июль;августа,авгу"
        "ст;сентября,сентябрь;октября,октябрь;ноября,ноябрь;декабря,декабрь",
        "weekday": "понедельник;вторник;среда;четверг;пятница;суббота;воскресенье",
    },
    "zh": {
        "weekday": "星期一,周一,週一;星期二,周二,週二;星期三,周三,週三;星期四"
        ",周四,週四;星期五,周五,週五;星期六,周六,週六;星期日,周日"
        ",週日",
    },
    "ja": {
        "weekday": "月曜日;火曜日;水曜日;木曜日;金曜日;土曜日;日曜日",
    },
    "ko": {
        "weekday": "월요일;화요일;수요일;목요일;금요일;토요일;일요일",
    },
}
